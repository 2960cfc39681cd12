//! The device image: a linked program's PTX, headed by what the runtime must know to launch it.
//!
//! An image is text. Its first lines are PTX comments that [`Header`] writes and parses, so the
//! image as a whole is valid PTX. The link puts it, ending in NUL, in the section [`SECTION`], which
//! is allocated and has `SHF_GNU_RETAIN`. The runtime finds it there; nothing registers it.

use std::fmt;

use crate::formula::Formula;

pub const SECTION: &str = "warpline_images";
pub const VERSION: u32 = 1;

/// The kernel, if an image has it, that constructs its variables. It runs once, on one thread.
pub const CONSTRUCTOR_KERNEL: &str = "warpline_construct_variables";
/// The same for the kernel that destroys the device's variables, as their binary is unloaded.
pub const DESTRUCTOR_KERNEL: &str = "warpline_destroy_variables";

/// Ends the name of a variable that the host does not know, and of which a process has one on each device,
/// however many images declare it: a lock, or a static local of an inline function.
pub const PROCESS_WIDE_SUFFIX: &str = "$process";

const FIRST_LINE: &str = "// warpline-image ";
const KERNEL_LINE: &str = "// warpline-kernel ";
const VARIABLE_LINE: &str = "// warpline-unwritten ";
const WEAK_LINE: &str = "// warpline-weak ";
const UNDEFINED: &str = " undefined";

/// Scratch memory that a kernel asks to have zeroed is at its start, and is this long.
pub const ZEROED_SCRATCH_BYTES: u64 = 256;

/// The size of a stack whose use the compiler cannot bound, so that the runtime chooses it.
pub const UNBOUNDED: u64 = u64::MAX;

/// The name that a symbol has in an image. One that PTX cannot spell, or has a use of its own for, starts
/// with `$` there, and each byte but a letter, a digit and `_` becomes `$` and two hexadecimal digits.
pub fn ptx_name(symbol: &[u8]) -> String {
    /// `ptxas` reserves the first four. The code generator makes the others, with a number after them.
    const TAKEN: [&str; 4] = ["WARP_SZ", "function_name", "inlined_at", "A7"];
    const NUMBERED: [&str; 5] = ["param", "retval", "func_retval", "prototype_", "__local_depot"];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let name = String::from_utf8_lossy(symbol);
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_generated = stem != name && (NUMBERED.contains(&stem) || stem.ends_with("_param_"));
    let is_spelt = matches!(symbol, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_', _, ..])
        && symbol.iter().all(|byte| is_plain(byte) || *byte == b'$');
    if is_spelt && !is_generated && !TAKEN.contains(&&*name) {
        return name.into_owned();
    }
    let escape = |byte: &u8| match is_plain(byte) {
        true => char::from(*byte).to_string(),
        false => format!("${byte:02x}"),
    };
    format!("${}", symbol.iter().map(escape).collect::<String>())
}

choices! {
    /// How a kernel divides its outermost loops, which decides how many teams it gets when the
    /// program does not say. Every kernel is right for any number of teams.
    Division {
        /// It has no `teams` construct, and gets exactly one team.
        OneTeam = 0,
        /// Its teams do not divide a loop whose count the host knows.
        Unknown = 1,
        /// Each iteration goes to a team.
        Teams = 2,
        /// Each iteration goes to a thread of some team.
        Threads = 3,
    }
}

choices! {
    /// An 8-byte parameter that the runtime supplies, after those of the target region.
    Extra {
        /// The address of memory that belongs to this launch, aligned to 256 bytes. Its first
        /// [`ZEROED_SCRATCH_BYTES`] are zero, and the kernel must leave them zero.
        Scratch = 0,
        /// The `thread_limit` that applies, or else the number of threads in a team.
        ThreadLimit = 1,
        /// The value of `omp_get_device_num`.
        DeviceNumber = 2,
        /// The value of `omp_get_num_devices`.
        DeviceCount = 3,
        /// The bytes that [`KernelFacts::team_stack`] came to.
        TeamStack = 4,
        /// The bytes that [`KernelFacts::thread_stack`] came to.
        ThreadStack = 5,
        /// The address of a [`crate::mailbox`] that the host serves while the kernel runs.
        Mailbox = 6,
        /// The address of the pool from which stacks grow, as [`crate::stack`] lays it out.
        StackPool = 7,
        /// The bytes to which a thread's private stack may grow.
        StackLimit = 8,
        /// The bytes to which a sharing stack may grow, or 0 if it must keep its first size.
        SharingStackLimit = 9,
        /// The most threads that any region without `num_threads` gets under this `thread_limit`.
        MostThreads = 10,
    }
}

/// When a faster version of a kernel may be launched in its place. The default always holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    /// If not 0, a team has exactly this many threads.
    pub threads: u32,
    /// Bit `k` is set if parameter `k` must be a multiple of [`Self::ALIGNMENT`].
    pub aligned_parameters: u64,
    /// Whether each pointer and address argument must lead into a mapping of its own.
    pub needs_disjoint: bool,
    /// Each must be known, and not be 0.
    pub requirements: Vec<Formula>,
    /// The version is slower if one of these is known to be 0. They do not read the launch's shape.
    pub preferences: Vec<Formula>,
}

impl Conditions {
    pub const ALIGNMENT: u64 = 16;

    /// Whether the arrays are as the version needs them.
    pub fn suit(&self, parameters: &[u64], are_disjoint: bool) -> bool {
        let is_aligned = |(index, value): (usize, &u64)| {
            self.aligned_parameters >> index & 1 == 0 || value.is_multiple_of(Self::ALIGNMENT)
        };
        (are_disjoint || !self.needs_disjoint)
            && parameters.iter().take(64).enumerate().all(is_aligned)
    }
}

/// What the runtime must know of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelFacts {
    pub name: String,
    pub division: Division,
    /// The threads of a team when the program gives no number.
    pub threads: u32,
    /// If not 0, the most threads that a team can use: 1 where there is no parallel region.
    pub most_threads: u32,
    /// The iterations that each thread, or each team, should get once the device is full.
    pub iterations_per_thread: u32,
    /// If not 0, the default number of teams is at most this many times what the device holds at
    /// once. It suits a kernel whose teams each have a fixed cost, as with a reduction.
    pub waves: u32,
    /// After its zeroed part, [`Extra::Scratch`] has this many bytes for each team, then the stacks.
    pub scratch_per_team: u64,
    /// The stack for the shared locals of a team's serial code: a multiple of 16, or [`UNBOUNDED`].
    pub team_stack: u64,
    /// The same for each thread in a parallel region.
    pub thread_stack: u64,
    /// Whether each thread of the launch is an OpenMP team of its own.
    pub threads_are_teams: bool,
    /// Whether it numbers the threads of all teams in 31 bits, so that there must be no more.
    pub has_narrow_numbers: bool,
    /// Whether its PTX has recursion or an `alloca`, so that the driver cannot size its stack.
    pub unbounded_stack: bool,
    /// The bytes of fixed locals on each thread's private stack.
    pub fixed_stack: u64,
    /// The sizes of a thread's arrays of variable length, and of its copies of reduced arrays, as far
    /// as they can be foreseen. They only guide the launch: the kernel is right whatever they say.
    pub array_bytes: Vec<Formula>,
    pub copy_bytes: Vec<Formula>,
    /// Whether it allocates from the device's heap.
    pub uses_heap: bool,
    pub extras: Vec<Extra>,
    /// The 8-byte parameters that follow the extras.
    pub precomputed: Vec<Formula>,
    /// The iterations of its outermost divided loops, where the host code gives no count.
    pub iterations: Option<Formula>,
    /// The most threads that its parallel regions ask for, where the host code gives no number.
    pub wanted_threads: Option<Formula>,
    /// Set if its threads and teams are not those that the program's clauses speak of. It is then
    /// launched as a loop over threads that is this many times as long.
    pub threads_per_iteration: Option<Formula>,
    /// Bit `k` is set if it never touches the object of argument `k`, whose fields are precomputed.
    pub unread_arguments: u64,
    /// Bit `k` is set if it only loads through argument `k`.
    pub read_only_arguments: u64,
    /// Bit `k` is set if argument `k` is a pointer that it only follows, and never keeps or compares.
    pub followed_arguments: u64,
    /// Whether all the code that was linked with it tells the CPU device from the host.
    pub knows_cpu: bool,
    /// Other kernels of the image that do the same for the same arguments, the fastest first.
    pub versions: Vec<String>,
    /// When it may be launched, if it is such a version.
    pub conditions: Conditions,
}

impl KernelFacts {
    pub fn new(name: impl Into<String>, division: Division) -> Self {
        Self {
            name: name.into(),
            division,
            threads: 256,
            most_threads: 0,
            iterations_per_thread: 1,
            waves: 0,
            scratch_per_team: 0,
            team_stack: 0,
            thread_stack: 0,
            threads_are_teams: false,
            has_narrow_numbers: false,
            unbounded_stack: false,
            fixed_stack: 0,
            array_bytes: Vec::new(),
            copy_bytes: Vec::new(),
            uses_heap: false,
            extras: Vec::new(),
            precomputed: Vec::new(),
            iterations: None,
            wanted_threads: None,
            threads_per_iteration: None,
            unread_arguments: 0,
            read_only_arguments: 0,
            followed_arguments: 0,
            knows_cpu: false,
            versions: Vec::new(),
            conditions: Conditions::default(),
        }
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.keyed_formulas().map(|(_, formula)| formula)
    }

    fn keyed_formulas(&self) -> impl Iterator<Item = (&'static str, &Formula)> {
        let lists = [
            ("precomputed", &self.precomputed[..]),
            ("iterations", self.iterations.as_slice()),
            ("wanted_threads", self.wanted_threads.as_slice()),
            ("threads_per_iteration", self.threads_per_iteration.as_slice()),
            ("array_bytes", &self.array_bytes),
            ("copy_bytes", &self.copy_bytes),
            ("requires", &self.conditions.requirements),
            ("prefers", &self.conditions.preferences),
        ];
        lists.into_iter().flat_map(|(key, list)| list.iter().map(move |formula| (key, formula)))
    }

    /// Reads a line, which with the `usual_` keys also describes one version that has the same facts.
    fn parse(line: &str) -> Option<Vec<Self>> {
        let mut usual = None::<Conditions>;
        let mut words = line.split_whitespace();
        let mut facts = Self::new(words.next()?, Division::OneTeam);
        for word in words {
            let (key, value) = word.split_once('=')?;
            let (number, formula) = (|| value.parse::<u64>().ok(), || Formula::parse(value));
            match key {
                "division" => facts.division = Division::from_number(number()?)?,
                "threads" => facts.threads = number()?.try_into().ok()?,
                "most_threads" => facts.most_threads = number()?.try_into().ok()?,
                "iterations_per_thread" => {
                    facts.iterations_per_thread = number()?.try_into().ok()?
                }
                "waves" => facts.waves = number()?.try_into().ok()?,
                "team_stack" => facts.team_stack = number()?,
                "thread_stack" => facts.thread_stack = number()?,
                "threads_are_teams" => facts.threads_are_teams = number()? != 0,
                "has_narrow_numbers" => facts.has_narrow_numbers = number()? != 0,
                "scratch_per_team" => facts.scratch_per_team = number()?,
                "unbounded_stack" => facts.unbounded_stack = number()? != 0,
                "fixed_stack" => facts.fixed_stack = number()?,
                "array_bytes" => facts.array_bytes.push(formula()?),
                "copy_bytes" => facts.copy_bytes.push(formula()?),
                "uses_heap" => facts.uses_heap = number()? != 0,
                "extra" => facts.extras.push(Extra::from_number(number()?)?),
                "unread_arguments" => facts.unread_arguments = number()?,
                "read_only_arguments" => facts.read_only_arguments = number()?,
                "followed_arguments" => facts.followed_arguments = number()?,
                "knows_cpu" => facts.knows_cpu = number()? != 0,
                "precomputed" => facts.precomputed.push(formula()?),
                "iterations" => facts.iterations = Some(formula()?),
                "wanted_threads" => facts.wanted_threads = Some(formula()?),
                "threads_per_iteration" => facts.threads_per_iteration = Some(formula()?),
                "version" => facts.versions.push(value.to_owned()),
                "needs_threads" => facts.conditions.threads = number()?.try_into().ok()?,
                "needs_aligned" => facts.conditions.aligned_parameters = number()?,
                "needs_disjoint" => facts.conditions.needs_disjoint = number()? != 0,
                "requires" => facts.conditions.requirements.push(formula()?),
                "prefers" => facts.conditions.preferences.push(formula()?),
                "usual_threads" => {
                    usual.get_or_insert_default().threads = number()?.try_into().ok()?
                }
                "usual_aligned" => usual.as_mut()?.aligned_parameters = number()?,
                "usual_disjoint" => usual.as_mut()?.needs_disjoint = number()? != 0,
                _ => return None,
            }
        }
        let name = format!("{}$usual", facts.name);
        let usual = usual.map(|conditions| Self { name, conditions, ..facts.clone() });
        facts.versions.extend(usual.iter().map(|it| it.name.clone()));
        Some([facts].into_iter().chain(usual).collect())
    }
}

impl fmt::Display for KernelFacts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = [
            ("division", self.division as u64),
            ("threads", self.threads.into()),
            ("most_threads", self.most_threads.into()),
            ("iterations_per_thread", self.iterations_per_thread.into()),
            ("waves", self.waves.into()),
            ("team_stack", self.team_stack),
            ("thread_stack", self.thread_stack),
            ("threads_are_teams", self.threads_are_teams.into()),
            ("has_narrow_numbers", self.has_narrow_numbers.into()),
            ("scratch_per_team", self.scratch_per_team),
            ("unbounded_stack", self.unbounded_stack.into()),
            ("uses_heap", self.uses_heap.into()),
        ];
        let extras = self.extras.iter().map(|&extra| ("extra", extra as u64));
        let optional = [
            ("fixed_stack", self.fixed_stack),
            ("unread_arguments", self.unread_arguments),
            ("read_only_arguments", self.read_only_arguments),
            ("followed_arguments", self.followed_arguments),
            ("knows_cpu", self.knows_cpu.into()),
            ("needs_threads", self.conditions.threads.into()),
            ("needs_aligned", self.conditions.aligned_parameters),
            ("needs_disjoint", self.conditions.needs_disjoint.into()),
        ];
        formatter.write_str(&self.name)?;
        for (key, number) in
            numbers.into_iter().chain(extras).chain(optional.into_iter().filter(|it| it.1 != 0))
        {
            write!(formatter, " {key}={number}")?;
        }
        self.keyed_formulas()
            .try_for_each(|(key, formula)| write!(formatter, " {key}={formula}"))?;
        self.versions.iter().try_for_each(|name| write!(formatter, " version={name}"))
    }
}

/// A `declare target` variable that the image's code can write only through a kernel's argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwrittenVariable {
    /// As [`ptx_name`] gives it.
    pub name: String,
    /// Whether it is [`crate::markers::Declaration::Undefined`].
    pub is_undefined: bool,
}

/// The comment lines that open an image. Its `Display` writes them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kernels: Vec<KernelFacts>,
    /// Their lines follow the kernels'.
    pub variables: Vec<UnwrittenVariable>,
    /// The definitions that device code uses, and that another binary may override. Their lines come last.
    pub weak_symbols: Vec<String>,
}

impl Header {
    /// Reads the header of an image, or says why this release cannot.
    pub fn parse(image: &str) -> Result<Self, String> {
        let mut lines = image.lines();
        let version = lines.next().and_then(|line| line.strip_prefix(FIRST_LINE));
        match version.and_then(|version| version.parse::<u32>().ok()) {
            Some(VERSION) => {}
            Some(other) => return Err(format!("it has format {other}, and not {VERSION}")),
            None => return Err("it has no header".into()),
        }
        let kernels = (lines.clone())
            .map_while(|line| line.strip_prefix(KERNEL_LINE))
            .map(|line| KernelFacts::parse(line).ok_or_else(|| format!("`{line}` is not known")))
            .collect::<Result<Vec<_>, _>>()?;
        let variable = |line: &str| UnwrittenVariable {
            name: line.trim_end_matches(UNDEFINED).to_owned(),
            is_undefined: line.ends_with(UNDEFINED),
        };
        let lines = lines.skip(kernels.len());
        let variables: Vec<_> =
            lines.clone().map_while(|it| it.strip_prefix(VARIABLE_LINE)).map(variable).collect();
        let weak = lines.skip(variables.len()).map_while(|it| it.strip_prefix(WEAK_LINE));
        let weak_symbols = weak.map(str::to_owned).collect();
        Ok(Self { kernels: kernels.concat(), variables, weak_symbols })
    }
}

impl fmt::Display for Header {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{FIRST_LINE}{VERSION}")?;
        self.kernels.iter().try_for_each(|kernel| writeln!(formatter, "{KERNEL_LINE}{kernel}"))?;
        self.variables.iter().try_for_each(|UnwrittenVariable { name, is_undefined }| {
            writeln!(
                formatter,
                "{VARIABLE_LINE}{name}{}",
                if *is_undefined { UNDEFINED } else { "" }
            )
        })?;
        self.weak_symbols.iter().try_for_each(|name| writeln!(formatter, "{WEAK_LINE}{name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_reads_back() {
        let kernel = KernelFacts {
            waves: 2,
            scratch_per_team: 8,
            uses_heap: true,
            conditions: Conditions {
                threads: 64,
                aligned_parameters: 5,
                needs_disjoint: true,
                requirements: vec![1.into(), 2.into()],
                preferences: vec![3.into()],
            },
            precomputed: vec![4.into()],
            threads_per_iteration: Some(32.into()),
            versions: vec!["one".to_owned()],
            extras: vec![Extra::ThreadLimit, Extra::Scratch],
            ..KernelFacts::new("dot", Division::Threads)
        };
        let variable = |is_undefined| UnwrittenVariable { name: "table".into(), is_undefined };
        let header = Header {
            kernels: vec![kernel, KernelFacts::new("one", Division::OneTeam)],
            variables: vec![variable(true), variable(false)],
            weak_symbols: vec!["hook".to_owned()],
        };
        assert_eq!(Header::parse(&format!("{header}.version 7.8\n")), Ok(header));
    }

    #[test]
    fn the_usual_keys_describe_a_version() {
        let line = "k division=3 extra=1 usual_threads=64 usual_aligned=5 usual_disjoint=1";
        let header = Header::parse(&format!("{FIRST_LINE}1\n{KERNEL_LINE}{line}\n")).unwrap();
        let [kernel, usual] = &header.kernels[..] else { panic!("{header}") };
        assert_eq!((&kernel.versions[..], &*usual.name), (&["k$usual".to_owned()][..], "k$usual"));
        assert_eq!((usual.conditions.threads, &usual.extras), (64, &kernel.extras));
        assert!(usual.conditions.suit(&[16, 1, 32], true) && !usual.conditions.suit(&[8], true));
    }

    #[test]
    fn only_names_that_ptx_cannot_take_are_escaped() {
        let names = ["size", "k$usual", "param", "WARP_SZ", "param0", "_", "$a", "größe"];
        let escaped =
            ["size", "k$usual", "param", "$WARP_SZ", "$param0", "$_", "$$24a", "$gr$c3$b6$c3$9fe"];
        assert_eq!(names.map(|name| ptx_name(name.as_bytes())), escaped);
    }

    #[test]
    fn a_later_format_is_refused() {
        assert!(Header::parse("// warpline-image 2\n").unwrap_err().contains("format 2"));
    }
}
