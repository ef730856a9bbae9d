//! Entry points, and what the host is told about them.

use ::spirv::{ExecutionMode, ExecutionModel, Op};
use rustc_hash::FxHashMap;

use super::Result;
use super::binary::{Id, Instruction};
use super::function::parameters;
use super::translator::{Entity, Translator};
use super::types::{Kind, TypeData};
use crate::builtins::{Element, MAX_GROUP_SIZE, Number, Ty};
use crate::ir::{ArgKind, FuncId, Handle, Kernel, KernelArg, Linkage, SUB_GROUP_SIZES, Space};

impl Translator<'_> {
    /// `head` is what comes before the first function.
    pub(super) fn add_kernels(
        &mut self,
        head: &[Instruction],
        functions: &FxHashMap<Id, &[Instruction]>,
    ) -> Result<()> {
        let mut modes = FxHashMap::<Id, Vec<Instruction>>::default();
        for mode in head.iter().filter(|mode| matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId)) {
            modes.entry(mode.read(Instruction::word)?).or_default().push(*mode);
        }
        // The LLVM translator keeps the types as they were written in strings such as `kernel_arg_type.k.int*,uint,`.
        let text = |entity: &Entity| if let Entity::String(text) = entity { Some(text.clone()) } else { None };
        let strings: Vec<_> = self.entities.values().filter_map(text).collect();
        let written: FxHashMap<&str, &str> = strings.iter().filter_map(|text| text.rsplit_once('.')).collect();
        let mut kernels = Vec::new();
        for entry in head.iter().filter(|entry| entry.op == Op::EntryPoint) {
            if self.is_block(entry) {
                continue;
            }
            let mut kernel = match self.kernel(entry, &modes, functions) {
                Ok(kernel) => kernel,
                Err(fault) => {
                    let name = entry.read(|entry| entry.words::<2>().and_then(|_| entry.string()))?;
                    let function = self.abandon_kernel(&name, fault)?;
                    kernels.push(self.plain_kernel(name, function, Vec::new()));
                    continue;
                }
            };
            let list = |key: &str| {
                written
                    .get(format!("{key}.{}", kernel.name).as_str())
                    .into_iter()
                    .flat_map(|list| list.split_terminator(','))
            };
            let (types, qualifiers) = (list("kernel_arg_type"), list("kernel_arg_type_qual"));
            kernel.args.iter_mut().zip(types).for_each(|(arg, name)| arg.type_name = name.into());
            kernel
                .args
                .iter_mut()
                .zip(qualifiers)
                .for_each(|(arg, qualifiers)| arg.is_const |= qualifiers.contains("const"));
            kernels.push(kernel);
        }
        self.module.kernels.extend(kernels);
        Ok(())
    }

    /// Compilers give each block that is enqueued an entry point, whose generic pointer no host could pass.
    fn is_block(&self, entry: &Instruction) -> bool {
        let Some(Ok((_, ty))) = entry.operands.get(1).map(|&id| self.function(id)) else { return false };
        let Kind::Function(_, parameters) = &ty.kind else { return false };
        !self.children.is_empty()
            && parameters.first().is_some_and(|first| matches!(first.kind, Kind::Pointer(Space::Generic, _)))
    }

    fn kernel(
        &self,
        entry: &Instruction,
        modes: &FxHashMap<Id, Vec<Instruction>>,
        functions: &FxHashMap<Id, &[Instruction]>,
    ) -> Result<Kernel> {
        let (id, mut kernel) = entry.read(|entry| self.entry_point(entry, functions))?;
        for mode in modes.get(&id).into_iter().flatten() {
            mode.read(|mode| self.execution_mode(mode, &mut kernel))?;
        }
        entry.read(|_| settle_sub_group_size(&mut kernel)).map(|()| kernel)
    }

    fn entry_point(&self, entry: &mut Instruction, functions: &FxHashMap<Id, &[Instruction]>) -> Result<(Id, Kernel)> {
        let (model, id, name) = (entry.choice(ExecutionModel::from_u32)?, entry.word()?, entry.string()?);
        let (function, ty) = self.function(id)?;
        let types = match &ty.kind {
            _ if model != ExecutionModel::Kernel => return Err(format!("OpenCL runs kernels, and this is {model:?}")),
            _ if self.module.functions[function].linkage == Linkage::Import => {
                return Err("a kernel cannot be imported".into());
            }
            Kind::Function(result, types) if matches!(result.kind, Kind::Void) => types,
            _ => return Err("a kernel must return void".into()),
        };
        let args = parameters(functions[&id])
            .into_iter()
            .zip(types)
            .map(|(id, ty)| self.argument(id, ty))
            .collect::<Result<_>>()?;
        Ok((id, self.plain_kernel(name, function, args)))
    }

    fn plain_kernel(&self, name: String, function: FuncId, args: Vec<KernelArg>) -> Kernel {
        Kernel {
            name,
            function,
            args,
            required_group_size: None,
            required_sub_group_size: None,
            required_sub_group_count: None,
            uniform_groups: self.options.uniform_groups,
            attributes: String::new(),
            block: None,
        }
    }

    fn argument(&self, id: Id, ty: &TypeData) -> Result<KernelArg> {
        let notes = self.annotations.of(id);
        let aggregate = |ty: &TypeData| (ArgKind::Aggregate { size: ty.size, align: ty.align }, self.type_name(ty));
        let (kind, type_name) = match ty.kind {
            Kind::Number(Number { element, width }) if element != Element::Bool => {
                (ArgKind::Numbers { ty: element.ir(), count: width }, self.type_name(ty))
            }
            Kind::Struct(_) | Kind::Array(..) => aggregate(ty),
            Kind::Pointer(Space::Private, _) if notes.by_value => aggregate(&self.pointee(ty)?.1),
            Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) => {
                (ArgKind::Pointer(space), self.type_name(&self.pointee(ty)?.1) + "*")
            }
            Kind::Image(shape, access) => (ArgKind::Image { shape, access }, shape.type_name().into()),
            Kind::Sampler => (ArgKind::Sampler, "sampler_t".into()),
            Kind::Handle(Some(handle)) => (
                ArgKind::Numbers { ty: Element::ULong.ir(), count: 1 },
                if handle == Handle::Queue { "queue_t" } else { "void" }.into(),
            ),
            _ => return Err(format!("a kernel cannot take the type %{}", ty.id)),
        };
        let is_pointer = matches!(kind, ArgKind::Pointer(_));
        Ok(KernelArg {
            name: notes.name.as_deref().unwrap_or_default().into(),
            type_name,
            kind,
            is_const: is_pointer && notes.no_write || kind == ArgKind::Pointer(Space::Constant),
            is_restrict: is_pointer && notes.no_alias,
            is_volatile: is_pointer && notes.is_volatile,
            handle: if let Kind::Handle(handle) = ty.kind { handle } else { None },
        })
    }

    /// The nearest type of OpenCL C.
    fn type_name(&self, ty: &TypeData) -> String {
        match ty.kind {
            Kind::Number(number) => Ty::Number(super::library::with_sign(number, true)).to_string(),
            Kind::Struct(_) => self.annotations.name(ty.id).replacen('.', " ", 1),
            _ => "void".into(),
        }
    }

    fn execution_mode(&self, instruction: &mut Instruction, kernel: &mut Kernel) -> Result<()> {
        instruction.word()?;
        let mode = instruction.choice(ExecutionMode::from_u32)?;
        let takes_ids = instruction.op == Op::ExecutionModeId;
        let number = |word| if takes_ids { self.integer_constant(word) } else { Ok(word.into()) };
        let attribute = match mode {
            ExecutionMode::LocalSize
            | ExecutionMode::LocalSizeId
            | ExecutionMode::LocalSizeHint
            | ExecutionMode::LocalSizeHintId => {
                let [x, y, z] = instruction.words()?.map(number);
                let size @ [x, y, z] = [x?, y?, z?];
                if matches!(mode, ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) {
                    format!("work_group_size_hint({x},{y},{z})")
                } else if size.contains(&0) {
                    return Err("a work-group cannot be empty".into());
                } else {
                    kernel.required_group_size = Some(size);
                    format!("reqd_work_group_size({x},{y},{z})")
                }
            }
            ExecutionMode::SubgroupSize => {
                let size = instruction.word()?;
                if !SUB_GROUP_SIZES.contains(&size) {
                    return Err(format!("the size of a sub-group is one of {SUB_GROUP_SIZES:?}"));
                }
                kernel.required_sub_group_size = Some(size);
                format!("reqd_sub_group_size({size})")
            }
            ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId => {
                let count = number(instruction.word()?)?;
                if !(1..=MAX_GROUP_SIZE).contains(&count) {
                    return Err(format!("a work-group cannot have {count} sub-groups"));
                }
                kernel.required_sub_group_count = Some(count);
                return Ok(());
            }
            ExecutionMode::Initializer | ExecutionMode::Finalizer => {
                return Err("the device has no program initialisers or finalisers".into());
            }
            // These hold anyway: nothing in a module is fused, flushed or reordered.
            ExecutionMode::ContractionOff
            | ExecutionMode::DenormPreserve
            | ExecutionMode::SignedZeroInfNanPreserve
            | ExecutionMode::RoundingModeRTE
            | ExecutionMode::VecTypeHint => return Ok(()),
            // These tune a kernel for one of Intel's devices, or promise what need not be relied on.
            ExecutionMode::MaxWorkgroupSizeINTEL
            | ExecutionMode::MaxWorkDimINTEL
            | ExecutionMode::NoGlobalOffsetINTEL
            | ExecutionMode::NumSIMDWorkitemsINTEL
            | ExecutionMode::SchedulerTargetFmaxMhzINTEL
            | ExecutionMode::MaximumRegistersINTEL
            | ExecutionMode::MaximumRegistersIdINTEL
            | ExecutionMode::NamedMaximumRegistersINTEL => return Ok(()),
            _ if self.options.is_legacy => return Ok(()),
            _ => return Err(format!("the device does not have the execution mode {mode:?}")),
        };
        kernel.attributes.extend([if kernel.attributes.is_empty() { "" } else { " " }, &attribute]);
        Ok(())
    }
}

/// A kernel that requires both a local size and a number of sub-groups gets sub-groups of a size that fits both.
fn settle_sub_group_size(kernel: &mut Kernel) -> Result<()> {
    let (Some(local), Some(count)) = (kernel.required_group_size, kernel.required_sub_group_count) else {
        return Ok(());
    };
    let items = local.into_iter().fold(1, u64::saturating_mul);
    let fits = |&size: &u32| {
        kernel.required_sub_group_size.is_none_or(|required| required == size) && items.div_ceil(size.into()) == count
    };
    // Of several, the nearest to the usual one.
    let size = SUB_GROUP_SIZES.into_iter().filter(fits).min_by_key(|size| size.abs_diff(32));
    kernel.required_sub_group_size =
        Some(size.ok_or_else(|| format!("its {items} work-items cannot be made into {count} sub-groups"))?);
    Ok(())
}
