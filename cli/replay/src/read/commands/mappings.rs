//! Follows maps and unmaps, which a script has as writes.

use super::{CallReader, DAMAGED, Op, Part};
use anyhow::{Context, Result, bail};
use collector::api::{Region, Role, Type};
use model::Object;

impl CallReader<'_> {
    /// The memory of a map or an unmap, with the offset of its pointer.
    fn mapped(&self) -> Result<Option<(Object, u64)>> {
        Ok(match self.call.word(Type::SharedPointer) {
            Some(address) => self.translator().pointer(address),
            None => Some((self.translator().memory(self.call.object(Type::Mem))?.0, 0)),
        })
    }

    /// A mapping is replayed as a write, at its unmap, of what the host left in it.
    pub(super) fn map(&mut self) -> Result<()> {
        let (call, Some((memory, start))) = (self.call, self.mapped()?) else { return Ok(()) };
        let triple = |array| call.words(array).collect::<Vec<_>>().try_into().ok().context(DAMAGED);
        let part = match call.signature.param(Role::Maps).context(DAMAGED)?.region {
            Region::Pixels { origin, region } => [triple(origin)?, triple(region)?],
            Region::Range { offset, size } => {
                let offset = offset.and_then(|it| call.word(it)).unwrap_or(start);
                [[offset, 0, 0], [call.word(size).context(DAMAGED)?, 1, 1]]
            }
            _ => bail!(DAMAGED),
        };
        let address = call.returned().or(call.word(Type::SharedPointer)).unwrap_or(0);
        self.earlier.mappings.entry((memory, address)).or_default().push(part);
        Ok(())
    }

    pub(super) fn unmap(&mut self) -> Result<Option<Op>> {
        let (call, Some((memory, _))) = (self.call, self.mapped()?) else { return Ok(None) };
        let key = (memory, call.word(Role::MappedAddress).or(call.word(Role::Unmaps)).unwrap_or(0));
        let mut parts = self.earlier.mappings.remove(&key).unwrap_or_default();
        let (sent, pixel) = (self.translator().sent, self.script.memories[&memory].image);
        // One address may be mapped twice, with two sizes.
        let size = |[_, region]: &Part| {
            region
                .iter()
                .fold(pixel.map_or(1, |it| it.pixel), |all, side| all.saturating_mul(*side))
        };
        let fitting =
            parts.iter().rposition(|it| sent.as_ref().is_none_or(|sent| sent.size() == size(it)));
        let part = fitting.map(|position| parts.remove(position));
        self.earlier.mappings.extend((!parts.is_empty()).then_some((key, parts)));
        sent.map(|sent| self.write(memory, part.context(DAMAGED)?, sent).map(Op::Call)).transpose()
    }
}
