//! Indexes a copy of inputs or read-only memory by reading the source again, so that the copy dies.

use super::Walk;
use super::emit::Read;
use super::pointer::DynamicIndex;
use super::slots::Leaf;
use crate::flat::{Address, Handle, Op, Place, Reading, Value};
use crate::layout::Rules;
use crate::reflection::LayoutShape;

impl Walk<'_> {
    /// The `length` leaves that `indices` choose, if every choice was read from one array.
    pub(super) fn reread(
        &mut self,
        leaves: &[Leaf],
        indices: &[DynamicIndex],
        length: usize,
    ) -> Option<Vec<Leaf>> {
        let Some((outer, inner)) = indices.split_first() else {
            return Some(leaves.get(..length)?.to_vec());
        };
        let choice =
            |number| self.reread(leaves.get((number * outer.stride) as usize..)?, inner, length);
        let choices: Vec<_> = (0..outer.count).map(choice).collect::<Option<_>>()?;
        let leaf = |position: usize| {
            let Leaf::Scalar(first) = choices.first()?[position] else { return None };
            if choices.iter().all(|choice| choice[position] == Leaf::Scalar(first)) {
                return Some(Leaf::Scalar(first));
            }
            let read = |choice: &Vec<Leaf>| match choice[position] {
                Leaf::Scalar(value) => self.emit.reads.get(&value).cloned(),
                _ => None,
            };
            let reads: Vec<_> = choices.iter().map(read).collect::<Option<_>>()?;
            let op = self.indexed(&reads, outer.index)?;
            let results = self.emit.pure_many(op, self.emit.scalar(first), reads[0].count);
            Some(Leaf::Scalar(results[reads[0].position]))
        };
        (0..length).map(leaf).collect()
    }

    /// The one operation that is `reads[index]`. There are at least two.
    fn indexed(&mut self, reads: &[Read], index: Value) -> Option<Op> {
        let with_index: Box<dyn Fn(Value, Option<u32>) -> Op> = match (&*reads[0].op, &*reads[1].op)
        {
            (Op::Load(Place::Buffer(handle, first)), Op::Load(Place::Buffer(_, second))) => {
                let stride = second.offset.checked_sub(first.offset)?;
                let step = first.path.iter().zip(&second.path).position(|(a, b)| a != b);
                if !self.can_index(*handle, first, step, stride) {
                    return None;
                }
                Box::new(move |index, known| {
                    let mut address = first.clone();
                    step.into_iter().for_each(|step| address.path[step] = index);
                    match known {
                        Some(known) => {
                            address.offset = address.offset.wrapping_add(stride.wrapping_mul(known))
                        }
                        None => address.scaled.push((index, stride)),
                    }
                    Op::Load(Place::Buffer(*handle, address))
                })
            }
            (&Op::Input { index, component, reading }, _) => {
                let at = match reading {
                    Reading::Vertex(_) => Reading::Vertex,
                    Reading::OutputVertex(_) => Reading::OutputVertex,
                    _ => return None,
                };
                Box::new(move |vertex, _| Op::Input { index, component, reading: at(vertex) })
            }
            _ => return None,
        };
        let is_same = |(number, read): (u32, &Read)| {
            (read.position, read.count) == (reads[0].position, reads[0].count)
                && *read.op == with_index(self.emit.u32(number), Some(number))
        };
        (0..).zip(reads).all(is_same).then(|| with_index(index, None))
    }

    /// Whether this step of an address's path may vary. A byte-address buffer has no path.
    fn can_index(
        &mut self,
        buffer: Handle,
        address: &Address,
        step: Option<usize>,
        stride: u32,
    ) -> bool {
        let Some(step) = step else { return address.path.is_empty() && address.element.is_none() };
        let whole = self.layout(Some(buffer), self.resource_type(buffer).element);
        let mut shape = &whole.shape;
        for &index in &address.path[..step] {
            shape = match (shape, self.emit.known(index)) {
                (LayoutShape::Struct { members, .. }, Some(member)) => {
                    &members[member.bits as usize].layout.shape
                }
                (LayoutShape::Array { element, .. }, _) => &element.shape,
                _ => return false,
            };
        }
        matches!(shape, LayoutShape::Array { .. })
            && (self.rules(Some(buffer)) != Rules::Rows || stride.is_multiple_of(16))
    }
}
