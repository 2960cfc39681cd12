//! Shares the work on a large range of bytes among the host's threads.

use std::ops::Range;

/// Whether `work` holds for all pieces of a range. Several threads share a large one.
pub fn for_all_pieces(range: Range<usize>, work: impl Fn(Range<usize>) -> bool + Sync) -> bool {
    /// It fits a core's cache, beside those of the other tables.
    const PIECE: usize = 128 << 10;
    const BYTES_PER_THREAD: usize = 4 << 20;
    let threads =
        (range.len() / BYTES_PER_THREAD).clamp(1, crate::driver::SIMULATOR.host_threads());
    let share = range.len().div_ceil(threads);
    let run = |thread: usize| {
        let (start, end) =
            (range.start + thread * share, range.end.min(range.start + (thread + 1) * share));
        (start..end).step_by(PIECE).all(|at| work(at..end.min(at + PIECE)))
    };
    if threads == 1 {
        return run(0);
    }
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|thread| scope.spawn(move || run(thread))).collect();
        run(0)
            && helpers
                .into_iter()
                .all(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
