//! The kernel that runs an enqueued block, and how its arguments get there.
//!
//! What a block captures is an argument of its kernel. So the child is specialised and checked like any launch.

use super::pipe::copy;
use crate::builtins::image::Descriptor;
use crate::ir::{
    Access, ArgKind, Builder, Emit, FuncId, Function, Global, Kernel, KernelArg, Linkage, Module, Space, Type, Value,
};

/// The types of the parameters in which an argument arrives.
fn parameters(kind: ArgKind) -> impl Iterator<Item = Type> {
    let (ty, count) = match kind {
        ArgKind::Numbers { ty, count } => (ty, count),
        ArgKind::Sampler => (Type::I32, 1),
        ArgKind::Aggregate { .. } | ArgKind::Pointer(_) | ArgKind::Image { .. } => (Type::PTR, 1),
    };
    std::iter::repeat_n(ty, count.into())
}

/// Adds a kernel that calls `body`, and gives its index. A `bool` of the body's arrives as a byte, and a pointer may
/// arrive as a number.
pub fn add_child_kernel(module: &mut Module, body: FuncId, args: Vec<KernelArg>, uniform_groups: bool) -> usize {
    let Function { name, span, results, .. } = &module.functions[body];
    let types: Vec<_> = args.iter().flat_map(|arg| parameters(arg.kind)).collect();
    let mut b = Builder::new(Function::new(name.clone(), &types, &[]));
    (b.function.span, b.is_implicit) = (*span, true);
    let pairs: Vec<_> = b.function.params().iter().copied().zip(module.functions[body].param_types()).collect();
    let convert = |(value, ty): (Value, Type)| if ty.is_bool() { b.unequal(value, 0) } else { b.bitcast(value, ty) };
    let operands: Vec<_> = pairs.into_iter().map(convert).collect();
    b.call(body, &operands, results);
    b.ret(&[]);

    let name = name.clone();
    let block = module.globals.push(Global {
        name: name.clone(),
        linkage: Linkage::Internal,
        space: Space::Constant,
        size: 1,
        align: 1,
        bytes: Vec::new(),
        relocations: Vec::new(),
        span: *span,
    });
    module.kernels.push(Kernel {
        name,
        function: module.functions.push(b.finish()),
        args,
        required_group_size: None,
        required_sub_group_size: None,
        required_sub_group_count: None,
        uniform_groups,
        attributes: String::new(),
        block: Some(block),
    });
    module.kernels.len() - 1
}

/// The room that an argument takes among those of an enqueue. A local pointer is a size there, and an image its
/// descriptor.
pub fn packed_size(kind: ArgKind) -> u64 {
    let bytes = if let ArgKind::Image { .. } = kind { Some(size_of::<Descriptor>() as u64) } else { kind.value_size() };
    bytes.unwrap_or(8).next_multiple_of(8)
}

/// Gives a private object with the arguments, and its size.
pub fn pack(b: &mut Builder, kernel: &Kernel, values: &[Value]) -> (Value, u64) {
    let bytes: u64 = kernel.args.iter().map(|arg| packed_size(arg.kind)).sum();
    let (object, private) = (b.slot("arguments", bytes.max(1), 8), Access::new(Space::Private).raw());
    // Padding too has to be the same each time, since launches are told apart by their bytes.
    b.copy_bytes((object, private), None, bytes, 8);
    let (mut values, mut offset) = (values.iter().copied(), 0);
    for &KernelArg { kind, .. } in &kernel.args {
        let place = b.offset(object, offset, 1);
        for (index, value) in (0..).zip(values.by_ref().take(parameters(kind).count())) {
            let source = (value, Access { is_member: true, ..Access::new(Space::Generic) });
            match kind {
                ArgKind::Aggregate { size, align } => _ = copy(b, (place, private), source, (size, align.min(8))),
                ArgKind::Image { .. } => copy_descriptor(b, place, value),
                _ => {
                    let value = if b.ty(value).is_bool() { b.resize(value, Type::I8, false) } else { value };
                    let at = index * b.ty(value).bytes() as i32;
                    b.store(place, value, private.at(at));
                }
            }
        }
        offset += packed_size(kind);
    }
    (object, bytes)
}

/// Field by field, since a launch knows some of them.
fn copy_descriptor(b: &mut Builder, to: Value, image: Value) {
    let mut offset = 0;
    while offset < size_of::<Descriptor>() {
        let ty = if offset == std::mem::offset_of!(Descriptor, data) { Type::PTR } else { Type::I32 };
        let field = b.load(ty, image, Access::new(Space::Constant).at(offset as i32));
        b.store(to, field, Access::new(Space::Private).raw().at(offset as i32));
        offset += ty.bytes() as usize;
    }
}
