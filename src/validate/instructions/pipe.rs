//! Pipe instructions.

use super::prelude::*;
use crate::grammar::AccessQualifier::{ReadOnly, WriteOnly};

const PIPE: Want = typed(Op::TypePipe);
const RESERVATION: Want = typed(Op::TypeReserveId);
const PACKET: Want = ANY.pointer(&[StorageClass::Generic]);

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    s.matches(match s.op {
        ReadPipe | WritePipe => sig!(I32 => PIPE, PACKET, I32, I32),
        ReservedReadPipe | ReservedWritePipe => sig!(I32 => PIPE, RESERVATION, I32, PACKET, I32, I32),
        ReserveReadPipePackets | ReserveWritePipePackets => sig!(RESERVATION => PIPE, I32, I32, I32),
        GroupReserveReadPipePackets | GroupReserveWritePipePackets => sig!(RESERVATION => ANY, PIPE, I32, I32, I32),
        CommitReadPipe | CommitWritePipe => sig!(ANY => PIPE, RESERVATION, I32, I32),
        GroupCommitReadPipe | GroupCommitWritePipe => sig!(ANY => ANY, PIPE, RESERVATION, I32, I32),
        GetNumPipePackets | GetMaxPipePackets => sig!(I32 => PIPE, I32, I32),
        IsValidReserveId => sig!(BOOL => RESERVATION),
        ConstantPipeStorage => sig!(typed(TypePipeStorage) =>),
        CreatePipeFromPipeStorage => sig!(PIPE =>),
        _ => return Ok(()),
    })?;
    let (place, allowed): (usize, &[u32]) = match s.op {
        ReadPipe | ReservedReadPipe | ReserveReadPipePackets | CommitReadPipe => (0, &[ReadOnly]),
        WritePipe | ReservedWritePipe | ReserveWritePipePackets | CommitWritePipe => (0, &[WriteOnly]),
        GroupReserveReadPipePackets | GroupCommitReadPipe => (1, &[ReadOnly]),
        GroupReserveWritePipePackets | GroupCommitWritePipe => (1, &[WriteOnly]),
        GetNumPipePackets | GetMaxPipePackets => (0, &[ReadOnly, WriteOnly]),
        _ => return Ok(()),
    };
    let (access, name) = (s.v.def_args(s.ty(place).id)[0], |&access: &u32| Kind::AccessQualifier.name_of(access));
    let holds = allowed.contains(&access);
    rule!(s, holds, "'Pipe' must be {}, but is {}", list(allowed.iter().map(name), "or"), name(&access));
    Ok(())
}
