//! The parts of variables that a pointer may lead to.

use std::ops::Range;

use warpline_llvm::{Module, TypeKind, Value};

/// How many pointers are followed from a variable. A linked list has no end.
pub const LONGEST_PATH: usize = 6;
const ANYWHERE: Range<u64> = 0..u64::MAX;

/// A variable, or all that lies so many pointers beyond it.
pub type Storage<'ctx> = (Value<'ctx>, usize);

#[derive(Clone)]
pub struct Part<'ctx> {
    pub root: Value<'ctx>,
    /// The offsets that it may have in the variable, and then beyond each pointer that is followed from there.
    path: Vec<Range<u64>>,
}

impl<'ctx> Part<'ctx> {
    pub fn start_of(root: Value<'ctx>) -> Self {
        Part { root, path: Vec::from([Range { start: 0, end: 1 }]) }
    }

    pub fn storage(&self) -> Storage<'ctx> {
        (self.root, self.path.len())
    }

    /// Where the pointer that is stored here leads.
    pub fn beyond(&self) -> Option<Self> {
        let path = [&self.path[..], &Self::start_of(self.root).path].concat();
        (path.len() <= LONGEST_PATH).then_some(Part { root: self.root, path })
    }

    /// After a `getelementptr`.
    pub fn moved(mut self, module: &Module<'ctx>, step: Value<'ctx>) -> Self {
        let (mut ty, last) = (step.indexed_type(), self.path.last_mut().expect("it has one"));
        for (depth, index) in step.operands().into_iter().skip(1).enumerate() {
            let (bytes, spread) = match index.as_i64().and_then(|it| u64::try_from(it).ok()) {
                Some(field) if depth > 0 && ty.kind() == TypeKind::Struct => {
                    let bytes = module.offset_of(ty, field as u32);
                    ty = ty.parts()[field as usize];
                    (bytes, 0)
                }
                known => {
                    let room = if depth > 0 { module.size_of(ty) } else { u64::MAX };
                    ty = if depth > 0 { ty.element() } else { ty };
                    let size = module.size_of(ty);
                    known.map_or((0, room.saturating_sub(size)), |it| (it.saturating_mul(size), 0))
                }
            };
            *last = last.start.saturating_add(bytes)
                ..last.end.saturating_add(bytes).saturating_add(spread);
        }
        self
    }

    /// Adds it to a list, and gives whether that has changed. It can change only a few times.
    pub fn join(&self, parts: &mut Vec<Self>) -> bool {
        let Some(known) = parts.iter_mut().find(|it| it.storage() == self.storage()) else {
            parts.push(self.clone());
            return true;
        };
        let levels = known.path.iter_mut().zip(&self.path);
        let wider = levels.filter(|(old, new)| new.start < old.start || new.end > old.end);
        wider.map(|(old, _)| *old = ANYWHERE).count() > 0
    }

    /// Whether an access of `size` bytes here may reach the start of another part of the same variable. With no size, it may
    /// be to all that follows, and to what that points at.
    pub fn may_cover(&self, size: Option<u64>, other: &Self) -> bool {
        let (mut path, depth) = (self.path.clone(), self.path.len());
        path[depth - 1].end =
            path[depth - 1].end.saturating_add(size.unwrap_or(u64::MAX).saturating_sub(1));
        (other.path.len() == depth || other.path.len() > depth && size.is_none())
            && path.iter().zip(&other.path).all(|(a, b)| a.start < b.end && b.start < a.end)
    }
}
