//! Runs a case with the host's C compiler. Each work-item is a coroutine, which gives way at barriers.

use std::fmt::Write;

use super::case::{Case, Launch};
use crate::toolchain::tool;

/// Sub-group functions must be reached by the whole group, and a kernel that has them defines `SUB_GROUP_SIZE`.
const PRELUDE: &str = r"
#include <stdio.h>
#include <stddef.h>
#include <tgmath.h>
#include <ucontext.h>
#define kernel
#define global
#define constant const
#define local static
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
static struct launch { size_t sizes[3], locals[3], offsets[3]; int n; long far; int is_aliased; } *launch_;
static struct item { ucontext_t state; size_t ids[3]; int has_ended; uint offer; char stack[1 << 16]; } items_[64], *item_;
static size_t groups_[3], sides_[3], count_;
static ucontext_t scheduler_;
#define get_global_id(d) (launch_->offsets[d] + groups_[d] * launch_->locals[d] + item_->ids[d])
#define get_global_offset(d) launch_->offsets[d]
#define get_global_size(d) launch_->sizes[d]
#define get_local_size(d) sides_[d]
#define get_local_id(d) item_->ids[d]
#define get_group_id(d) groups_[d]
#define get_num_groups(d) ((launch_->sizes[d] + launch_->locals[d] - 1) / launch_->locals[d])
#define barrier(flags) swapcontext(&item_->state, &scheduler_)
#define mem_fence(flags)
#define atomic_add __sync_fetch_and_add
#define atomic_xchg __sync_lock_test_and_set
#define atomic_cmpxchg __sync_val_compare_and_swap
#define COMPONENT(vector, digit) (vector)[0x##digit]
#define select(a, b, mask) ({ __auto_type holds = (mask); (typeof(a))((typeof(holds))(a) & ~holds | (typeof(holds))(b) & holds); })
#define min(a, b) ({ __auto_type left = (a); __auto_type right = (b); select(left, right, right < left); })
#define max(a, b) ({ __auto_type left = (a); __auto_type right = (b); select(left, right, left < right); })
#define intel_reqd_sub_group_size(size)
#define get_sub_group_id() (uint)((item_ - items_) / SUB_GROUP_SIZE)
#define get_sub_group_local_id() (uint)((item_ - items_) % SUB_GROUP_SIZE)
#define get_sub_group_size() (uint)fmin(SUB_GROUP_SIZE, count_ - get_sub_group_id() * SUB_GROUP_SIZE)
#define FOLD(value, from, to, step) ({ item_->offer = (value); barrier(0); uint all = 0; \
    for (uint lane = (from), end = (to); lane < end; lane++) { \
        uint each = items_[get_sub_group_id() * SUB_GROUP_SIZE + lane].offer; step; } \
    barrier(0); all; })
#define sub_group_reduce_add(x) FOLD(x, 0, get_sub_group_size(), all += each)
#define sub_group_reduce_max(x) FOLD(x, 0, get_sub_group_size(), all = each > all ? each : all)
#define sub_group_scan_inclusive_add(x) FOLD(x, 0, get_sub_group_local_id() + 1, all += each)
#define sub_group_scan_exclusive_add(x) FOLD(x, 0, get_sub_group_local_id(), all += each)
#define sub_group_shuffle(x, from) FOLD(x, from, lane + 1, all = each)
#define sub_group_broadcast sub_group_shuffle
#define sub_group_any(x) FOLD(x, 0, get_sub_group_size(), all |= each != 0)
";

const SCHEDULER: &str = r"
static void run_item(void) {
    k(out_, launch_->is_aliased ? out_ : in_, launch_->n, launch_->far);
    item_->has_ended = 1;
}
static void run_group(void) {
    for (int d = 0; d < 3; d++) sides_[d] = fmin(launch_->locals[d], launch_->sizes[d] - groups_[d] * launch_->locals[d]);
    count_ = sides_[0] * sides_[1] * sides_[2];
    for (size_t i = 0; i < count_; i++) {
        item_ = items_ + i;
        item_->ids[0] = i % sides_[0], item_->ids[1] = i / sides_[0] % sides_[1], item_->ids[2] = i / sides_[0] / sides_[1];
        item_->has_ended = 0;
        getcontext(&item_->state);
        item_->state.uc_stack = (stack_t){ .ss_sp = item_->stack, .ss_size = sizeof item_->stack };
        item_->state.uc_link = &scheduler_;
        makecontext(&item_->state, run_item, 0);
    }
    for (int running = 1; running;)
        for (running = 0, item_ = items_; item_ < items_ + count_; item_++)
            if (!item_->has_ended) running = 1, swapcontext(&scheduler_, &item_->state);
}
int main(void) {
    for (launch_ = launches_; launch_ < launches_ + sizeof launches_ / sizeof *launches_; launch_++)
        for (groups_[2] = 0; groups_[2] < get_num_groups(2); groups_[2]++)
            for (groups_[1] = 0; groups_[1] < get_num_groups(1); groups_[1]++)
                for (groups_[0] = 0; groups_[0] < get_num_groups(0); groups_[0]++) run_group();
    fwrite(out_, sizeof out_, 1, stdout);
}
";

/// OpenCL's vector types and their conversions, as GNU C has them.
fn vector_types() -> String {
    let scalars = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"];
    let define = |scalar, count| {
        format!(
            "typedef {scalar} {scalar}{count} __attribute__((vector_size({count} * sizeof({scalar})), aligned(1)));
            #define as_{scalar}{count}(x) (({scalar}{count})(x))
            #define convert_{scalar}{count}(x) __builtin_convertvector(x, {scalar}{count})\n"
        )
    };
    scalars.into_iter().flat_map(|scalar| [2, 4, 8, 16].map(|count| define(scalar, count))).collect()
}

/// The bytes of `out` after all launches.
pub fn run(case: &Case) -> Vec<u8> {
    let mut source = [PRELUDE, &vector_types(), &case.source].concat();
    for (name, words) in [("out_", &case.out), ("in_", &case.inputs)] {
        let set = &words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)];
        let list: String = set.iter().map(|word| format!("{word}u,")).collect();
        write!(source, "\nstatic uint {name}[{}] = {{{list}}};", words.len()).unwrap();
    }
    let launches: String = case.launches.iter().map(initialiser).collect();
    write!(source, "\nstatic struct launch launches_[] = {{{launches}}};{SCHEDULER}").unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.c"), source).unwrap();
    let options = ["-w", "-fwrapv", "-fsigned-char", "-ffp-contract=off", "-fno-strict-aliasing", "kernel.c", "-lm"];
    tool(folder.path(), "cc", &options);
    tool(folder.path(), folder.path().join("a.out").to_str().unwrap(), &[])
}

fn initialiser(Launch { global, local, offset, n, far, is_aliased }: &Launch) -> String {
    let [global, local, offset] = [(global, 1), (local, 1), (offset, 0)]
        .map(|(sizes, unused)| [0, 1, 2].map(|axis| sizes.get(axis).unwrap_or(&unused).to_string()).join(","));
    format!("{{{{{global}}}, {{{local}}}, {{{offset}}}, {n}, {far}, {}}},", u8::from(*is_aliased))
}
