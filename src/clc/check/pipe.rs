//! Pipes and their functions (OpenCL C 6.15.16).

use super::TypeChecker;
use super::convert::{ConversionContext, are_compatible};
use crate::builtins::services::{PIPES, Service, Side};
use crate::clc::token::Loc;
use crate::clc::tree::{Kind, Node};
use crate::clc::types::{Qualified, Type};
use crate::ir::{ImageAccess, Scope};

/// A transfer has no packet yet.
pub fn pipe_function(name: &str) -> Option<Service> {
    let (scope, rest) = match name.split_once("_group_") {
        Some(("work", rest)) => (Scope::WorkGroup, rest),
        Some(("sub", rest)) => (Scope::SubGroup, rest),
        _ => (Scope::WorkItem, name),
    };
    Some(match (rest, scope) {
        ("read_pipe", Scope::WorkItem) => Service::Transfer { side: Side::Read, bytes: 0, align: 1 },
        ("write_pipe", Scope::WorkItem) => Service::Transfer { side: Side::Write, bytes: 0, align: 1 },
        ("reserve_read_pipe", _) => Service::Reserve(Side::Read, scope),
        ("reserve_write_pipe", _) => Service::Reserve(Side::Write, scope),
        ("commit_read_pipe", _) => Service::Commit(Side::Read, scope),
        ("commit_write_pipe", _) => Service::Commit(Side::Write, scope),
        ("is_valid_reserve_id", Scope::WorkItem) => Service::IsValidReservation,
        ("get_pipe_num_packets", Scope::WorkItem) => Service::PacketCount,
        ("get_pipe_max_packets", Scope::WorkItem) => Service::Capacity,
        _ => return None,
    })
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn pipe_of(&mut self, packet: Qualified<'a>, at: Loc) -> Type<'a> {
        match packet.ty {
            Type::Number(_) | Type::Int128(_) | Type::Record(_) | Type::Array(_) => {
                let packet = Qualified { alignment: packet.alignment, ..self.object_type(packet.ty, at).into() };
                Type::Pipe(self.arena.alloc(packet), ImageAccess::ReadOnly)
            }
            ty => self.reject(at, &[ty], format!("the packets of a pipe cannot be '{ty}'")).ty,
        }
    }

    /// Converts the arguments of a service to these types, or reports that it cannot.
    pub(super) fn service_arguments(
        &mut self,
        name: &str,
        parameters: &[Type<'a>],
        given: &[Node<'a>],
        at: Loc,
    ) -> Result<Vec<Node<'a>>, Node<'a>> {
        self.arity(name, parameters.len(), given, at).map_or(Ok(()), Err)?;
        let pairs = given.iter().zip(parameters).enumerate();
        let coerce = |(index, (argument, &ty)): (usize, (&Node<'a>, &Type<'a>))| {
            self.coerce(argument, ty, ConversionContext::Argument(index, name))
        };
        let arguments: Vec<_> = pairs.map(coerce).collect();
        self.context.writes_memory = true;
        if arguments.iter().any(|argument| argument.ty.is_error()) { Err(self.poison(at)) } else { Ok(arguments) }
    }

    pub(super) fn call_service(
        &mut self,
        (name, service): (&str, Service),
        (parameters, result): (&[Type<'a>], Type<'a>),
        given: &[Node<'a>],
        at: Loc,
    ) -> Node<'a> {
        match self.service_arguments(name, parameters, given, at) {
            Ok(arguments) => self.node(Kind::Service(service, self.arena.alloc_slice_copy(&arguments)), result, at),
            Err(error) => error,
        }
    }

    pub(super) fn call_pipe_function(&mut self, name: &str, service: Service, given: &[Node<'a>], at: Loc) -> Node<'a> {
        let what = format!("'{name}'");
        if !self.require_feature(&what, PIPES, at)
            || name.starts_with("sub_group") && !self.require_feature(&what, "__opencl_c_subgroups", at)
        {
            return self.poison(at);
        }
        let (pipe, packet, access) = match (service, given.first().map(|first| first.ty)) {
            (Service::IsValidReservation, _) => {
                return self.call_service((name, service), (&[Type::RESERVATION], Type::BOOL), given, at);
            }
            (_, Some(pipe @ Type::Pipe(packet, access))) => (pipe, packet, access),
            (_, ty) => return self.reject(at, ty.as_slice(), format!("the first argument of {what} must be a pipe")),
        };
        if let Service::Transfer { side, .. } | Service::Reserve(side, _) | Service::Commit(side, _) = service
            && (side == Side::Read) != (access == ImageAccess::ReadOnly)
        {
            return self.error(given[0].at, format!("{what} cannot take '{pipe}'"));
        }
        let (service, parameters, result) = match service {
            Service::Transfer { side, .. } => {
                let pointer = given[given.len() - 1];
                let fits = |to: &Qualified<'a>| {
                    are_compatible(to.ty, packet.ty)
                        && to.ty != Type::Void
                        && (side == Side::Write || !to.is_read_only())
                };
                if given.len() > 1 && !matches!(pointer.ty, Type::Pointer(to) if fits(to)) {
                    let message = format!("{what} takes a pointer to '{}', and this is '{}'", packet.ty, pointer.ty);
                    return self.reject(pointer.at, &[pointer.ty, packet.ty], message);
                }
                let place = if given.len() > 2 { &[Type::RESERVATION, Type::UINT][..] } else { &[] };
                let service = Service::Transfer { side, bytes: packet.ty.stride(), align: packet.align() };
                (service, [&[pipe], place, &[pointer.ty]].concat(), Type::INT)
            }
            Service::Reserve(..) => (service, vec![pipe, Type::UINT], Type::RESERVATION),
            Service::Commit(..) => (service, vec![pipe, Type::RESERVATION], Type::Void),
            _ => (service, vec![pipe], Type::UINT),
        };
        self.call_service((name, service), (&parameters, result), given, at)
    }
}
