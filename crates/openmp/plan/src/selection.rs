//! Context selectors: when a variant applies.

use std::fmt;

use warpline_omp_syntax::text::Sites;
use warpline_omp_syntax::{
    ClauseName, ContextSelector, Directive, DirectiveKind, Expr, TraitSelector, TraitSet,
};

/// The oldest GPU architecture that generated code must run on, and so the newest that `isa` matches.
const OLDEST_ARCHITECTURE: u32 = 70;

/// A set of the places where code can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Places {
    pub host: bool,
    /// The device that `WARPLINE_DEVICE=cpu` selects.
    pub cpu: bool,
    pub gpu: bool,
}

impl Places {
    pub const GPU: Self = Self { host: false, cpu: false, gpu: true };
    pub const DEVICES: Self = Self { host: false, cpu: true, gpu: true };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Never,
    Always,
    /// The code runs in one of these places, which are neither all nor none.
    In(Places),
    Holds(Expr),
    /// The device with this number, or the default one, is not the host.
    IsDevice(Option<Expr>),
    DevicesAreGpus,
    Not(Box<Condition>),
    Both(Box<[Condition; 2]>),
}

impl Condition {
    fn known(holds: bool) -> Self {
        if holds { Self::Always } else { Self::Never }
    }

    pub fn is_tested_at_run_time(&self) -> bool {
        !matches!(self, Self::Never | Self::Always | Self::In(_))
    }

    pub fn and(self, other: Self) -> Self {
        use Condition::*;
        match (self, other) {
            (Never, _) | (_, Never) => Never,
            (In(left), In(right)) => {
                match (left.host && right.host, left.cpu && right.cpu, left.gpu && right.gpu) {
                    (false, false, false) => Never,
                    (host, cpu, gpu) => In(Places { host, cpu, gpu }),
                }
            }
            (Always, only) | (only, Always) => only,
            (left, right) if left == right => left,
            (left, right) => Both(Box::new([left, right])),
        }
    }

    fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::Always => Self::Never,
            Self::In(Places { host, cpu, gpu }) => {
                Self::In(Places { host: !host, cpu: !cpu, gpu: !gpu })
            }
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Never => write!(formatter, "never"),
            Self::Always => write!(formatter, "no other applies"),
            Self::In(Places { host, cpu, gpu }) => {
                let names = [(host, "the host"), (cpu, "the CPU device"), (gpu, "a GPU")];
                let names: Vec<_> = names.into_iter().filter(|it| *it.0).map(|it| it.1).collect();
                write!(formatter, "on {}", names.join(" or "))
            }
            Self::DevicesAreGpus => write!(formatter, "the devices are GPUs"),
            Self::Holds(value) => write!(formatter, "({value})"),
            Self::IsDevice(None) => write!(formatter, "the default device is not the host"),
            Self::IsDevice(Some(number)) => write!(formatter, "device ({number}) is not the host"),
            Self::Not(inner) => write!(formatter, "not ({inner})"),
            Self::Both(both) => write!(formatter, "{} and {}", both[0], both[1]),
        }
    }
}

/// What a selector is matched against.
pub struct Context<'a> {
    /// The enclosing constructs, outermost first.
    pub constructs: &'a [DirectiveKind],
    /// The clauses of the unit's `requires` directives.
    pub requirements: &'a [ClauseName],
    /// The value of a score or a condition, if it is a known constant.
    pub value: &'a dyn Fn(&Expr) -> Option<i64>,
}

pub fn selector_of(directive: &Directive) -> Option<&ContextSelector> {
    clause!(directive.clauses, Match.selector)
}

impl Context<'_> {
    /// When the selector matches, and its score.
    pub fn matches(&self, selector: &ContextSelector) -> (Condition, u64) {
        let has_extension = |name: &str| {
            let extensions = selector.selectors.iter().filter(|each| each.name == "extension");
            extensions.flat_map(|each| &each.properties).any(|property| property.text == name)
        };
        let (any, none) = (has_extension("match_any"), has_extension("match_none"));
        let mut conditions = Vec::new();
        let mut score = 1;
        let mut next_construct = 0;
        let depth = self.constructs.len().min(32);
        for each in &selector.selectors {
            score += each.score.as_ref().and_then(self.value).unwrap_or(0).clamp(0, u32::MAX.into())
                as u64;
            match (each.set, each.name.as_str()) {
                (TraitSet::Construct, name) => {
                    let later = &self.constructs[next_construct..];
                    let found = later.iter().position(|kind| kind.spelling() == name);
                    next_construct += found.map_or(0, |position| position + 1);
                    score += 1 << next_construct.saturating_sub(1).min(32);
                    conditions.push(match found {
                        None if name == "target" => Condition::In(Places::DEVICES),
                        _ => Condition::known(found.is_some()),
                    });
                }
                (TraitSet::Device | TraitSet::TargetDevice, "kind" | "arch" | "isa" | "vendor") => {
                    let weight = ["kind", "arch", "isa"].iter().position(|&name| name == each.name);
                    score += weight.map_or(0, |weight| 1 << (depth + weight));
                    let properties = each.properties.iter();
                    conditions
                        .extend(properties.map(|property| self.device(selector, each, property)));
                }
                (TraitSet::Device | TraitSet::TargetDevice, "device_num") => {}
                (TraitSet::User, _) => {
                    conditions.extend(each.properties.iter().map(|value| {
                        match (self.value)(value) {
                            Some(value) => Condition::known(value != 0),
                            None => Condition::Holds(value.clone()),
                        }
                    }));
                }
                (TraitSet::Implementation, "extension") => {}
                (TraitSet::Implementation, _) => conditions.push(self.implementation(each)),
                _ => conditions.push(Condition::Never),
            }
        }
        let condition = if any || none {
            let some = conditions.into_iter().fold(Condition::Never, Condition::or);
            if any { some } else { some.negated() }
        } else {
            conditions.into_iter().fold(Condition::Always, Condition::and)
        };
        (condition, score)
    }

    fn device(&self, all: &ContextSelector, each: &TraitSelector, property: &Expr) -> Condition {
        let architecture = property.text.strip_prefix("sm_").and_then(|number| number.parse().ok());
        let (places, is_among) = match (each.name.as_str(), property.text.as_str()) {
            ("kind", "any") => return Condition::Always,
            ("kind", "gpu") | ("arch", "nvptx" | "nvptx64") | ("vendor", "nvidia") => {
                (Places::GPU, true)
            }
            ("isa", _) if architecture.is_some_and(|sm: u32| sm <= OLDEST_ARCHITECTURE) => {
                (Places::GPU, true)
            }
            ("kind", "cpu") => (Places::GPU, false),
            ("arch", name) if name == std::env::consts::ARCH => (Places::GPU, false),
            ("kind", "nohost") => (Places::DEVICES, true),
            ("kind", "host") => (Places::DEVICES, false),
            _ => return Condition::Never,
        };
        let mut is_there = Condition::In(places);
        if each.set == TraitSet::TargetDevice {
            let number = all.selectors.iter().find(|each| each.name == "device_num");
            let number = number.and_then(|each| each.properties.first());
            let kind = if places.cpu { Condition::Always } else { Condition::DevicesAreGpus };
            is_there = is_there.or(Condition::IsDevice(number.cloned()).and(kind));
        }
        if is_among { is_there } else { is_there.negated() }
    }

    fn implementation(&self, each: &TraitSelector) -> Condition {
        let is_required = |name: &str| self.requirements.iter().any(|each| each.spelling() == name);
        let mut properties = each.properties.iter().map(|property| property.text.as_str());
        Condition::known(match each.name.as_str() {
            "vendor" => properties.all(|name| matches!(name, "warpline" | "unknown")),
            "requires" => properties.all(is_required),
            name => is_required(name),
        })
    }
}

/// The clauses of all the unit's `requires` directives.
pub fn requirements(sites: &Sites) -> Vec<ClauseName> {
    let directives = sites.all.iter().map(|site| &site.directive);
    let requires = directives.filter(|directive| directive.kind() == DirectiveKind::Requires);
    requires.flat_map(|directive| &directive.clauses).map(|clause| clause.name()).collect()
}
