//! Puts what the checker has seen into the words of the program's language, with the fix to try.

use super::indices::Designator;
use super::{Check, Description, Finding, Kind, Language, Place, Shape};
use crate::SourceLine;
use crate::execute::Direction;
use crate::fault::{ThreadPlace, coordinates};
use crate::lock;
use crate::memory::{Purpose, Slot};

impl Language {
    pub(super) fn choose<T>(self, openmp: T, cuda: T, shader: T) -> T {
        if self == Language::Cuda { cuda } else { self.either(openmp, shader) }
    }

    /// The phrase for C and C++, or the one for shaders.
    pub(super) fn either<T>(self, openmp: T, shader: T) -> T {
        if self == Language::Shader { shader } else { openmp }
    }
}

pub fn bytes(count: u64) -> String {
    if count == 1 { "1 byte".to_owned() } else { format!("{count} bytes") }
}

pub fn verb(direction: Direction) -> &'static str {
    match direction {
        Direction::Read => "reads",
        Direction::Write => "writes",
        Direction::Atomic => "atomically updates",
    }
}

pub fn who(language: Language, [team, thread]: [[u32; 3]; 2]) -> String {
    format!(
        "{} {}, thread {}",
        language.choose("team", "block", "group"),
        coordinates(team),
        coordinates(thread)
    )
}

pub fn thread_place(language: Language, place: &ThreadPlace, doing: &str) -> Place {
    let thread = [place.team, place.thread];
    let mut stack: Vec<_> = place.stack.iter().flat_map(|entry| entry.lines.clone()).collect();
    let mut label = format!("{} {doing}", who(language, thread));
    if let Some(kernel) = place.stack.last().filter(|_| stack.is_empty()) {
        label += &format!(", in `{}`", function_name(&kernel.function));
        stack.push(SourceLine::of_routine(&kernel.function));
    }
    Place { stack, label, thread: Some(thread) }
}

/// Who is at the top of a stack of the host.
pub fn actor(stack: &[SourceLine]) -> &str {
    stack.first().and_then(SourceLine::routine).unwrap_or("the host")
}

pub fn source_place(
    stack: impl IntoIterator<Item = SourceLine>,
    label: impl Into<String>,
) -> Option<Place> {
    let stack: Vec<_> = stack.into_iter().collect();
    (!stack.is_empty()).then(|| Place { stack, label: label.into(), thread: None })
}

/// The source's name for a symbol, which compilers end with `$` and whatever makes it unique.
pub fn source_name(symbol: &str) -> String {
    if let Some(name) = mangled_variable(symbol) {
        return name.to_owned();
    }
    // Each part of one of Flang's symbols follows a capital.
    if let Some(parts) = symbol.strip_prefix("_Q").and_then(|it| it.split('$').next()) {
        return parts.rsplit(|it: char| it.is_ascii_uppercase()).next().unwrap_or(parts).to_owned();
    }
    symbol.split('$').find(|part| !part.is_empty()).unwrap_or(symbol).to_owned()
}

/// The name in the C++ symbol of a function outside any namespace, and otherwise the symbol.
fn function_name(symbol: &str) -> &str {
    let name = symbol.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    name.unwrap_or(symbol)
}

/// The last name in a C++ symbol of a variable, such as `tile` in `_ZZ6kernelPfE4tile`.
fn mangled_variable(symbol: &str) -> Option<&str> {
    let symbol = symbol.strip_prefix("_Z").filter(|it| it.is_ascii() && !it.contains('$'))?;
    (0..symbol.len()).rev().find_map(|start| {
        let digits = symbol[start..].bytes().take_while(u8::is_ascii_digit).count();
        let length = symbol[start..start + digits].parse().ok()?;
        let (name, rest) = symbol[start + digits..].split_at_checked(length)?;
        // What may follow is the end of a scope, or a number among locals of one name.
        let is_last = rest == "E" || rest.is_empty() || rest.len() == 2 && rest.starts_with('_');
        let follows_scope = symbol[..start].ends_with(['E', 'L']) || symbol.starts_with('N');
        (is_last && follows_scope && !name.is_empty()).then_some(name)
    })
}

/// The data that an access touches.
pub struct Subject {
    /// Its name is empty if nobody has given one.
    pub description: Description,
    /// What to call it then.
    pub anonymous: &'static str,
    /// Of the access, from the start of the data. It wraps if the access lies before that.
    pub offset: u64,
    pub is_shared: bool,
}

impl Subject {
    pub fn described(description: &Description, address: u64) -> Subject {
        let offset = address.wrapping_sub(description.range.start);
        Subject { description: description.clone(), anonymous: "memory", offset, is_shared: false }
    }

    pub fn shared(symbol: &str, size: u64, offset: u64) -> Subject {
        let element_size = symbol.rsplit_once("$by").and_then(|(_, size)| size.parse().ok());
        let (name, rest) = (source_name(symbol), Description::of_symbol(symbol, 0..size));
        let description = Description { name, element_size, ..rest };
        Subject { description, anonymous: "shared memory", offset, is_shared: true }
    }

    pub fn global(check: &Check, address: u64) -> Subject {
        let (purpose, size, names) = match check.addresses.slot_of(address) {
            Some(Slot::Live(live)) => (
                live.purpose.clone(),
                live.size,
                live.watch.as_ref().map(|watch| lock(&watch.names).clone()),
            ),
            Some(Slot::Freed { purpose, size, names }) => {
                (purpose, size, names.map(|names| *names))
            }
            None => {
                let elsewhere = || super::host::subject_in_host_memory(address);
                return check.shared_near(address).unwrap_or_else(elsewhere);
            }
        };
        if let Some(description) = names.as_ref().and_then(|names| names.nearest(address)) {
            return Subject {
                anonymous: "device memory",
                ..Subject::described(description, address)
            };
        }
        let (name, anonymous) = match &purpose {
            Purpose::Variable { name, .. } => (source_name(name), ""),
            Purpose::Heap => (String::new(), "a block from `malloc` or `new`"),
            Purpose::Buffer => (String::new(), "device memory"),
            Purpose::Pinned => (String::new(), "pinned host memory"),
        };
        let start = crate::address::start_of_slot(address);
        let description =
            Description { range: start..start + size, name, ..Description::default() };
        Subject { anonymous, ..Subject::described(&description, address) }
    }

    pub fn variable(&self) -> Option<String> {
        Some(self.description.variable().to_owned()).filter(|name| !name.is_empty())
    }

    /// The variable's name in quotes, or what else it can be called.
    pub fn title(&self) -> String {
        self.variable().map_or_else(|| self.anonymous.to_owned(), |name| format!("`{name}`"))
    }

    /// The list item to use in advice.
    pub fn item(&self) -> &str {
        if self.description.name.is_empty() { "..." } else { &self.description.name }
    }

    /// Such as "`u(3, 0)`", for an element of a Fortran array.
    pub fn element(&self) -> Option<String> {
        let designator = self.description.shape.as_ref()?.designator(self.offset)?;
        Some(format!("`{}{}`", self.description.variable(), designator.text))
    }

    /// The component of a Fortran variable that the access touches, if that is what a clause would name.
    pub fn narrowed(&self) -> Subject {
        let mut description = self.description.clone();
        if let Some(shape) = &self.description.shape
            && let Some(Designator { text, is_descriptor }) = shape.designator(self.offset)
            && (is_descriptor || shape.dimensions.is_empty())
        {
            description.name = description.variable().to_owned() + &text;
            let shape = Shape { is_descriptor, element_size: i64::MAX, ..Shape::default() };
            description.shape = Some(Box::new(shape));
        }
        Subject { description, ..*self }
    }

    pub fn is_descriptor(&self) -> bool {
        self.description.shape.as_ref().is_some_and(|it| it.is_descriptor)
    }

    /// Such as "writes 4 bytes at offset 12".
    pub fn access(&self, direction: Direction, size: u32) -> String {
        if let Some(element) = self.element() {
            return format!("{} {element}", verb(direction));
        }
        let Description { range, element_size, .. } = &self.description;
        match element_size.filter(|&size| size > 0) {
            Some(element) => format!(
                "{} `{}[{}]`",
                verb(direction),
                self.description.variable(),
                self.offset / element
            ),
            None if self.offset == 0 && range.end - range.start == size.into() => {
                format!("{} {}", verb(direction), self.title())
            }
            None => format!(
                "{} {} at offset {}",
                verb(direction),
                bytes(size.into()),
                self.offset as i64
            ),
        }
    }

    /// The directive that mapped it.
    pub fn mapping(&self) -> Option<Place> {
        let Description { name, map_type, is_implicit, directive, .. } = &self.description;
        let label = match (*map_type, is_implicit) {
            ("", _) if name.is_empty() => warpline_findings::ALLOCATED_HERE.to_owned(),
            ("", _) => format!("`{name}` is given to the device here"),
            (_, true) => format!("`{name}` is implicitly mapped `{map_type}` here"),
            (_, false) => format!("`{name}` is mapped `{map_type}` here"),
        };
        source_place(directive.clone(), label)
    }

    /// A finding with these places, and then that of the mapping.
    pub fn finding(
        &self,
        kind: Kind,
        message: String,
        places: impl IntoIterator<Item = Option<Place>>,
        help: String,
    ) -> Finding {
        let places = places.into_iter().chain([self.mapping()]).flatten().collect();
        Finding { kind, message, variable: self.variable(), places, help }
    }
}

pub fn unwritten_read(language: Language, subject: &Subject, place: Place) -> Finding {
    let subject = &subject.narrowed();
    let (title, item) = (subject.title(), subject.item());
    let help = match subject.description.map_type {
        "from" => format!("`from` copies nothing to the device: use `map(tofrom: {item})`"),
        "alloc" => format!(
            "`alloc` copies nothing to the device: use `map(to: {item})`, or `target update to({item})`"
        ),
        _ if subject.is_shared => {
            let barrier = language.choose(
                "a `barrier`",
                "`__syncthreads()`",
                "`GroupMemoryBarrierWithGroupSync()`",
            );
            format!(
                "it starts with no value: write it first, with {barrier} before other threads read it"
            )
        }
        _ => "write it before reading it".to_owned(),
    };
    let message = format!("{title} is read on the device, where nothing has written it");
    subject.finding(Kind::UnwrittenRead, message, [Some(place)], help)
}

pub fn stale_on_device(subject: &Subject, place: Place, host_write: Vec<SourceLine>) -> Finding {
    if host_write.last() == Some(&super::host::unfinished()) {
        return still_in_use(subject, place, host_write);
    }
    let subject = &subject.narrowed();
    let (title, item) = (subject.title(), subject.item());
    let label = match &host_write[..] {
        [only] if let Some(routine) = only.routine() => format!("{routine} changed it"),
        stack => format!("{} changed it here", actor(stack)),
    };
    let (message, help) = match subject.is_descriptor() {
        true => (
            format!("the device uses {title}, which is not mapped as the host now has it"),
            format!(
                "after `allocate` or `=>`, add `#pragma omp target enter data map(to: {item})`"
            ),
        ),
        false => (
            format!("the device reads {title}, which the host has changed since it was copied"),
            format!(
                "add `#pragma omp target update to({item})` after the host's change; \
                 a `map(to:)` of data that is already present copies nothing"
            ),
        ),
    };
    subject.finding(
        Kind::StaleOnDevice,
        message,
        [Some(place), source_place(host_write, label)],
        help,
    )
}

/// `user` is the call of a library that has returned before its work is done.
pub fn still_in_use(subject: &Subject, place: Place, user: Vec<SourceLine>) -> Finding {
    let message =
        format!("{} is used before {} has finished with it", subject.title(), actor(&user));
    let help = "wait for the request first, with `MPI_Wait` or `MPI_Waitall`".to_owned();
    let places = [Some(place), source_place(user, "the request starts here")];
    subject.finding(Kind::TaskRace, message, places, help)
}

/// How far apart two threads are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    Warp,
    Team,
    Grid,
}

pub struct Race {
    pub kind: Kind,
    pub here: Place,
    pub earlier: Place,
    pub distance: Distance,
    pub are_both_atomic: bool,
}

pub fn earlier_access(
    language: Language,
    stack: Vec<SourceLine>,
    thread: [[u32; 3]; 2],
    direction: Direction,
) -> Place {
    Place {
        stack,
        label: format!("{} {} it", who(language, thread), verb(direction)),
        thread: Some(thread),
    }
}

pub fn race(language: Language, subject: &Subject, race: Race) -> Finding {
    let subject = &subject.narrowed();
    let between = match race.distance {
        Distance::Warp => language.either("within a warp", "within a wave"),
        Distance::Team => language.choose(
            "between the warps of a team",
            "between the warps of a block",
            "between the waves of a group",
        ),
        Distance::Grid => language.choose("between teams", "between blocks", "between groups"),
    };
    let help = match (race.distance, race.kind) {
        _ if race.are_both_atomic => {
            "these atomics are only for one team: give them the scope of the device"
        }
        (_, Kind::SameValueRace) => language.choose(
            "let one thread write it, or use `atomic write`",
            "let one thread write it, or use `atomicExch`",
            "let one thread write it, or use `InterlockedExchange`",
        ),
        (Distance::Grid, _) if language == Language::Cuda => {
            "use an atomic function; no barrier orders different blocks, \
             so work that needs another block's results belongs in a second kernel"
        }
        (Distance::Warp, _) if language == Language::Cuda => {
            "put `__syncthreads()` or `__syncwarp()` between the two accesses, or use an atomic function; \
             the threads of a warp need not run in step"
        }
        _ if language == Language::Cuda => {
            "put `__syncthreads()` between the two accesses, or use an atomic function"
        }
        (Distance::Grid, _) => language.either(
            "use `reduction`, `atomic` or `private`; no barrier orders different teams, \
             so work that needs another team's results belongs in a second target region",
            "use an `Interlocked` function; no barrier orders different groups, \
             so work that needs another group's results belongs in a second dispatch",
        ),
        _ => language.either(
            "use `reduction`, `atomic` or `private`, or put a `barrier` between the two accesses",
            match subject.is_shared {
                true => {
                    "put `GroupMemoryBarrierWithGroupSync()` between the two accesses, or use an `Interlocked` function"
                }
                false => {
                    "put `DeviceMemoryBarrierWithGroupSync()` between the two accesses, or use an `Interlocked` function"
                }
            },
        ),
    };
    let message = match race.kind {
        Kind::SameValueRace => {
            format!("several threads write the same value to {}, unordered", subject.title())
        }
        _ => format!("data race on {} {between}", subject.title()),
    };
    // Which access ran first is chance, so the one that is later in the source is shown first.
    let mut places = [race.here, race.earlier];
    let line = |place: &Place| place.stack.first().map(|at| at.line);
    if line(&places[0]) < line(&places[1]) {
        places.reverse();
    }
    subject.finding(race.kind, message, places.map(Some), help.to_owned())
}

pub fn divergent_barrier(language: Language, message: String, places: Vec<Place>) -> Finding {
    let help = format!(
        "every thread of the {} must reach the same barrier: move it out of the condition or the loop that differs between them",
        language.choose("parallel region", "block", "group")
    );
    Finding { kind: Kind::DivergentBarrier, message, variable: None, places, help }
}

pub fn out_of_range(
    name: &str,
    offset: u64,
    direction: Direction,
    place: impl Fn(&str) -> Place,
) -> Finding {
    let effect =
        if direction == Direction::Read { "the read gives zero" } else { "the write is dropped" };
    Finding {
        kind: Kind::OutOfRange,
        message: format!("an access to `{name}` is out of range, so {effect}"),
        variable: Some(name.to_owned()),
        places: vec![place(&format!("{} at byte {offset}", verb(direction)))],
        help: "compare the index with the size of the buffer, unless this is meant".to_owned(),
    }
}

pub fn inactive_lane(place: Place) -> Finding {
    Finding {
        kind: Kind::InactiveLane,
        message: "`WaveReadLaneAt` reads from a lane that is not active".to_owned(),
        variable: None,
        places: vec![place],
        help: "read the lane before the branch that leaves it out, or use `WaveReadLaneFirst`"
            .to_owned(),
    }
}
