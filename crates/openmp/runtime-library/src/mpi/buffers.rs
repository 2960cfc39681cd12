//! What each of MPI's operations reads and writes. Numbers are the positions of its arguments.

use std::ffi::c_int;
use std::sync::Arc;

use super::entry::Call;
use super::layout::Layout;
use super::library::{Group, Handle};

/// Some elements, at an offset in bytes from a buffer's address.
pub struct Piece {
    pub offset: isize,
    pub count: usize,
    pub layout: Arc<Layout>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// It is written only as far as the status says.
    Receive,
    /// Other processes may write it at any time from now on.
    Expose,
}

pub struct Buffer {
    pub argument: usize,
    pub usage: Use,
    pub pieces: Vec<Piece>,
}

pub struct Operation {
    names: &'static [&'static str],
    /// How many it has, before a status or a request.
    pub arguments: usize,
    describe: fn(&Arguments) -> Vec<Buffer>,
}

impl Operation {
    pub fn is_between_two(&self) -> bool {
        matches!(self.names[0], "Send" | "Recv")
    }

    /// # Safety
    /// The call must be one of this operation, with the arguments that MPI requires.
    pub unsafe fn buffers(&self, call: &Call) -> Vec<Buffer> {
        (self.describe)(&Arguments(call))
    }
}

pub fn operation(name: &str) -> Option<&'static Operation> {
    OPERATIONS.iter().find(|it| it.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// How a buffer holds a block for each process.
#[derive(Clone, Copy)]
enum Blocks {
    /// A count and a type.
    Equal(usize),
    /// Counts, displacements in elements, and a type.
    Varied(usize),
    /// Counts, displacements in bytes, and types.
    Typed(usize),
    /// The same, with displacements as wide as an address.
    Far(usize),
}

use Blocks::{Equal, Far, Typed, Varied};
use Use::{Expose, Read, Receive, Write};

const fn known(
    names: &'static [&'static str],
    arguments: usize,
    describe: fn(&Arguments) -> Vec<Buffer>,
) -> Operation {
    Operation { names, arguments, describe }
}

static OPERATIONS: &[Operation] = &[
    known(&["Send", "Bsend", "Ssend", "Rsend"], 6, |it| vec![it.message(0, Read)]),
    known(&["Recv"], 6, |it| vec![it.message(0, Receive)]),
    known(&["Mrecv"], 4, |it| vec![it.plain(0, Receive, true)]),
    known(&["Sendrecv"], 11, |it| vec![it.message(0, Read), it.message(5, Receive)]),
    known(&["Sendrecv_replace"], 8, |it| vec![it.message(0, Read), it.plain(0, Receive, true)]),
    known(&["Bcast"], 5, |it| {
        let (is_root, is_served) = it.sides(3);
        vec![it.plain(0, if is_root { Read } else { Write }, is_root || is_served)]
    }),
    known(&["Gather"], 8, |it| it.rooted(0, Read, 3, Equal(4), 6)),
    known(&["Gatherv"], 9, |it| it.rooted(0, Read, 3, Varied(4), 7)),
    known(&["Scatter"], 8, |it| it.rooted(3, Write, 0, Equal(1), 6)),
    known(&["Scatterv"], 9, |it| it.rooted(4, Write, 0, Varied(1), 7)),
    known(&["Allgather"], 7, |it| it.gather_all(Equal(4), 6)),
    known(&["Allgatherv"], 8, |it| it.gather_all(Varied(4), 7)),
    known(&["Alltoall"], 7, |it| it.exchange(Equal(1), 3, Equal(4), 6)),
    known(&["Alltoallv"], 9, |it| it.exchange(Varied(1), 4, Varied(5), 8)),
    known(&["Alltoallw"], 9, |it| it.exchange(Typed(1), 4, Typed(5), 8)),
    known(&["Neighbor_allgather"], 7, |it| it.with_neighbours(None, 3, Equal(4), 6)),
    known(&["Neighbor_allgatherv"], 8, |it| it.with_neighbours(None, 3, Varied(4), 7)),
    known(&["Neighbor_alltoall"], 7, |it| it.with_neighbours(Some(Equal(1)), 3, Equal(4), 6)),
    known(&["Neighbor_alltoallv"], 9, |it| it.with_neighbours(Some(Varied(1)), 4, Varied(5), 8)),
    known(&["Neighbor_alltoallw"], 9, |it| it.with_neighbours(Some(Far(1)), 4, Far(5), 8)),
    known(&["Reduce"], 7, |it| {
        let (is_root, is_served) = it.sides(5);
        it.reduction(it.count_if(2, is_served), it.count_if(2, is_root))
    }),
    known(&["Allreduce", "Scan"], 6, |it| it.reduction(it.count(2), it.count(2))),
    known(&["Exscan"], 6, |it| it.reduction(it.count(2), it.count_if(2, it.group(5).rank > 0))),
    known(&["Reduce_scatter_block"], 6, |it| {
        it.reduction(it.count(2) * it.group(5).local_size, it.count(2))
    }),
    known(&["Reduce_scatter"], 6, |it| {
        let (group, count) = (it.group(5), |rank| it.listed(2, rank).max(0) as usize);
        it.reduction((0..group.local_size).map(count).sum(), count(group.rank))
    }),
    known(&["Reduce_local"], 5, |it| {
        [(0, Read), (1, Read), (1, Write)]
            .map(|(at, usage)| it.elements(at, usage, it.count(2), 3))
            .into()
    }),
    known(&["Pack"], 7, |it| it.packing(0, Read, 3, Write, 5)),
    known(&["Unpack"], 7, |it| it.packing(3, Write, 0, Read, 2)),
    known(&["Put"], 8, |it| vec![it.message(0, Read)]),
    known(&["Accumulate"], 9, |it| vec![it.message(0, Read)]),
    known(&["Get"], 8, |it| vec![it.message(0, Expose)]),
    known(&["Win_create"], 6, |it| vec![it.bytes(0, Expose, 0, it.0.arguments[1])]),
    known(&["Win_attach"], 3, |it| vec![it.bytes(1, Expose, 0, it.0.arguments[2])]),
    known(&["Win_detach"], 2, |it| vec![it.bytes(1, Read, 0, 0)]),
    known(&["File_write", "File_write_all", "File_write_shared", "File_write_ordered"], 4, |it| {
        vec![it.plain(1, Read, true)]
    }),
    known(&["File_read", "File_read_all", "File_read_shared", "File_read_ordered"], 4, |it| {
        vec![it.plain(1, Receive, true)]
    }),
    known(&["File_write_at", "File_write_at_all"], 5, |it| vec![it.plain(2, Read, true)]),
    known(&["File_read_at", "File_read_at_all"], 5, |it| vec![it.plain(2, Receive, true)]),
];

/// Those of a valid call. One that does not count on this process may hold anything, so is never followed.
struct Arguments<'a>(&'a Call);

impl Arguments<'_> {
    fn count(&self, position: usize) -> usize {
        self.0.integer(position).max(0) as usize
    }

    fn count_if(&self, position: usize, counts: bool) -> usize {
        if counts { self.count(position) } else { 0 }
    }

    fn listed(&self, position: usize, index: usize) -> isize {
        // SAFETY: the call is valid, and has a list of `int` here.
        unsafe { self.0.element::<c_int>(position, index) as isize }
    }

    fn handle(&self, position: usize) -> Handle {
        self.0.library.handle(self.0.arguments[position])
    }

    fn group(&self, position: usize) -> Group {
        // SAFETY: the call is valid, and has a communicator here.
        unsafe { self.0.library.group(self.handle(position)) }
    }

    /// The communicator follows the root.
    fn sides(&self, root: usize) -> (bool, bool) {
        self.0.library.sides(&self.group(root + 1), self.0.integer(root))
    }

    fn is_in_place(&self, position: usize) -> bool {
        self.0.arguments[position] == self.0.library.in_place
    }

    fn piece(
        &self,
        count: usize,
        datatype: Handle,
        offset: impl FnOnce(isize) -> isize,
    ) -> Option<Piece> {
        // SAFETY: the call is valid, and moves elements of this type.
        let layout = (count > 0).then(|| unsafe { Layout::of(self.0.library, datatype) })?;
        Some(Piece { offset: offset(layout.extent), count, layout })
    }

    fn elements(&self, argument: usize, usage: Use, count: usize, datatype: usize) -> Buffer {
        Buffer {
            argument,
            usage,
            pieces: Vec::from_iter(self.piece(count, self.handle(datatype), |_| 0)),
        }
    }

    fn bytes(&self, argument: usize, usage: Use, offset: isize, count: usize) -> Buffer {
        Buffer {
            argument,
            usage,
            pieces: Vec::from_iter(self.piece(count, self.0.library.byte, |_| offset)),
        }
    }

    /// An address, a count and a type.
    fn plain(&self, first: usize, usage: Use, counts: bool) -> Buffer {
        self.elements(first, usage, self.count_if(first + 1, counts), first + 2)
    }

    /// Those, and then the other process.
    fn message(&self, first: usize, usage: Use) -> Buffer {
        self.plain(first, usage, self.0.integer(first + 3) != self.0.library.no_process)
    }

    fn blocks(
        &self,
        argument: usize,
        usage: Use,
        blocks: Blocks,
        ranks: impl Iterator<Item = usize>,
    ) -> Buffer {
        let count = |counts, rank| self.listed(counts, rank).max(0) as usize;
        // SAFETY: the call is valid, and has a list of types here.
        let listed_type =
            |types: usize, rank| unsafe { self.0.library.handle_in(self.0.arguments[types], rank) };
        let piece = |rank: usize| match blocks {
            Equal(at) => self.piece(self.count(at), self.handle(at + 1), |extent| {
                (rank * self.count(at)) as isize * extent
            }),
            Varied(at) => self.piece(count(at, rank), self.handle(at + 2), |extent| {
                self.listed(at + 1, rank) * extent
            }),
            Typed(at) => self
                .piece(count(at, rank), listed_type(at + 2, rank), |_| self.listed(at + 1, rank)),
            // SAFETY: the call is valid, and has a list of `MPI_Aint` here.
            Far(at) => self.piece(count(at, rank), listed_type(at + 2, rank), |_| unsafe {
                self.0.element(at + 1, rank)
            }),
        };
        Buffer { argument, usage, pieces: ranks.filter_map(piece).collect() }
    }

    /// Each process has a buffer of its `own`, and the root one for `all`.
    fn rooted(
        &self,
        own: usize,
        usage: Use,
        all: usize,
        blocks: Blocks,
        root: usize,
    ) -> Vec<Buffer> {
        let (group, (is_root, is_served)) = (self.group(root + 1), self.sides(root));
        let stays = self.is_in_place(own);
        let ranks = (0..group.size).filter(|&rank| is_root && !(stays && rank == group.rank));
        let opposite = if usage == Read { Write } else { Read };
        vec![self.plain(own, usage, is_served && !stays), self.blocks(all, opposite, blocks, ranks)]
    }

    fn gather_all(&self, blocks: Blocks, communicator: usize) -> Vec<Buffer> {
        let (group, stays) = (self.group(communicator), self.is_in_place(0));
        let sent = match stays {
            true => self.blocks(3, Read, blocks, std::iter::once(group.rank)),
            false => self.plain(0, Read, true),
        };
        let others = (0..group.size).filter(|&rank| !(stays && rank == group.rank));
        vec![sent, self.blocks(3, Write, blocks, others)]
    }

    fn exchange(
        &self,
        sent: Blocks,
        target: usize,
        received: Blocks,
        communicator: usize,
    ) -> Vec<Buffer> {
        let (group, stays) = (self.group(communicator), self.is_in_place(0));
        let ranks = || (0..group.size).filter(|&rank| !(stays && rank == group.rank));
        let (source, sent) = if stays { (target, received) } else { (0, sent) };
        vec![
            self.blocks(source, Read, sent, ranks()),
            self.blocks(target, Write, received, ranks()),
        ]
    }

    fn with_neighbours(
        &self,
        sent: Option<Blocks>,
        target: usize,
        received: Blocks,
        communicator: usize,
    ) -> Vec<Buffer> {
        // SAFETY: the call is valid, so its communicator has a topology.
        let neighbours = unsafe { self.0.library.neighbours(self.handle(communicator)) };
        let [sources, targets] =
            neighbours.map(|exist| (0..exist.len()).filter(move |&it| exist[it]));
        let sent = match sent {
            Some(blocks) => self.blocks(0, Read, blocks, targets),
            None => self.plain(0, Read, targets.count() > 0),
        };
        vec![sent, self.blocks(target, Write, received, sources)]
    }

    fn reduction(&self, read: usize, written: usize) -> Vec<Buffer> {
        let source = usize::from(self.is_in_place(0));
        vec![self.elements(source, Read, read, 3), self.elements(1, Write, written, 3)]
    }

    fn packing(
        &self,
        typed: usize,
        usage: Use,
        packed: usize,
        opposite: Use,
        position: usize,
    ) -> Vec<Buffer> {
        let typed = self.plain(typed, usage, true);
        let size = typed.pieces.iter().map(|piece| piece.count * piece.layout.size).sum();
        vec![typed, self.bytes(packed, opposite, self.listed(position, 0), size)]
    }
}
