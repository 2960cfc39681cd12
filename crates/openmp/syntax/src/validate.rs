//! The restrictions on a directive's clauses that can be checked without knowing any declaration.

use std::collections::{HashMap, HashSet};

use warpline_diagnostics::Diagnostic;

use crate::keyword::alternatives;
use crate::split::{PRIVATISING, roots};
use crate::{
    Argument, AtomicForm, AtomicKind, BaseKind, Clause, ClauseKind, ClauseName as Name,
    DependenceType, DeviceModifier, DeviceType, Directive, DirectiveKind, Doacross, Expr, ListItem,
    MapType, MemoryOrder, ReductionModifier, ScheduleKind, ScheduleModifier, Step,
    VariableCategory,
};

/// `is_complete` says that no clause was lost to a syntax error, so that one can be called missing.
pub(crate) fn validate(directive: &Directive, is_complete: bool, errors: &mut Vec<Diagnostic>) {
    errors.extend(repetitions(directive));
    errors.extend(exclusions(directive));
    errors.extend(sharing_conflicts(directive));
    errors.extend(repeated_objects(directive));
    for clause in &directive.clauses {
        errors.extend(clause_error(directive, clause).map(|message| at(clause, message)));
        errors.extend(clause.kind.items().iter().filter_map(|item| item_error(clause, item)));
    }
    if let Argument::List(items) = &directive.argument {
        errors.extend(
            items
                .iter()
                .filter(|item| !is_variable(item))
                .map(|item| not_whole(&directive.name(), item)),
        );
    }
    if is_complete {
        let whole =
            directive_error(directive).map(|message| Diagnostic::error(message).at(directive.span));
        errors.extend(missing_clause(directive).or(whole));
        errors.extend(unallocatable_items(directive));
    }
}

fn at(clause: &Clause, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(clause.span)
}

fn repetitions(directive: &Directive) -> Vec<Diagnostic> {
    let mut earlier: HashMap<Name, Vec<&Clause>> = HashMap::new();
    let mut errors = Vec::new();
    for clause in &directive.clauses {
        let name = clause.name();
        if name.may_repeat() && !matches!(name, Name::If | Name::Default | Name::Defaultmap) {
            continue;
        }
        let same_name = earlier.entry(name).or_default();
        match same_name.iter().find(|first| overlap(first, clause)) {
            Some(first) => {
                let message = match name {
                    Name::MemoryOrder => "only one memory order may be given".to_owned(),
                    _ => format!("the `{name}` clause is repeated"),
                };
                errors.push(at(clause, message).label(first.span, "first given here"));
            }
            None => same_name.push(clause),
        }
    }
    errors
}

/// Whether two clauses of one name speak about the same leaf and the same kind of variable.
fn overlap(first: &Clause, second: &Clause) -> bool {
    let category = |clause: &Clause| match clause.kind {
        ClauseKind::Default { category, .. } | ClauseKind::Defaultmap { category, .. } => {
            Some(category).filter(|&category| category != VariableCategory::All)
        }
        _ => None,
    };
    first.only_on.zip(second.only_on).is_none_or(|(first, second)| first == second)
        && category(first).zip(category(second)).is_none_or(|(first, second)| first == second)
}

fn exclusions(directive: &Directive) -> impl Iterator<Item = Diagnostic> {
    const PAIRS: &[(Name, Name)] = &[
        (Name::Grainsize, Name::NumTasks),
        (Name::Reduction, Name::Nogroup),
        (Name::Full, Name::Partial),
        (Name::Inbranch, Name::Notinbranch),
        (Name::Inclusive, Name::Exclusive),
        (Name::Inclusive, Name::InitComplete),
        (Name::Exclusive, Name::InitComplete),
        (Name::Copyprivate, Name::Nowait),
        (Name::Detach, Name::Mergeable),
        (Name::Order, Name::Ordered),
        (Name::Doacross, Name::Threads),
        (Name::Doacross, Name::Simd),
        (Name::Read, Name::Write),
        (Name::Read, Name::Update),
        (Name::Write, Name::Update),
        (Name::Read, Name::Capture),
        (Name::Write, Name::Capture),
        (Name::Read, Name::Compare),
        (Name::Write, Name::Compare),
    ];
    PAIRS.iter().filter_map(|&(one, other)| {
        let (first, second) = directive.clause(one).zip(directive.clause(other))?;
        let error = at(second, format!("`{other}` cannot be combined with `{one}`"));
        Some(error.label(first.span, ""))
    })
}

/// A variable may be in one data-sharing clause only, or in `firstprivate` and `lastprivate`.
fn sharing_conflicts(directive: &Directive) -> Vec<Diagnostic> {
    let mut earlier: HashMap<&str, Vec<(&Clause, &ListItem)>> = HashMap::new();
    let mut errors = Vec::new();
    for clause in &directive.clauses {
        let name = clause.name();
        if families(directive, name).is_empty() {
            continue;
        }
        for item in clause.kind.items() {
            // A section lies in its array, but not in its pointer, so only the plan can compare one.
            if !is_variable(item) {
                continue;
            }
            let variable = item.root();
            let uses = earlier.entry(variable).or_default();
            if uses.iter().any(|(first, _)| first.name() == name && may_list_twice(name)) {
                continue;
            }
            match uses.iter().find(|(first, _)| !compatible(directive, first, clause)) {
                Some((first, first_item)) => {
                    let message = match first.name() {
                        same if same == name => format!("`{variable}` is listed twice in `{name}`"),
                        other => format!("`{variable}` cannot be in both `{other}` and `{name}`"),
                    };
                    let error = Diagnostic::error(message).at(item.span);
                    errors.push(error.label(first_item.span, "first listed here"));
                }
                None => uses.push((clause, item)),
            }
        }
    }
    errors
}

/// A set of clauses of which only one may list a variable.
#[derive(PartialEq)]
enum Family {
    Sharing,
    Device,
    Addresses,
    Declared,
}

fn families(directive: &Directive, name: Name) -> &'static [Family] {
    match name {
        Name::Map | Name::IsDevicePtr | Name::HasDeviceAddr => match directive.leaves[..] {
            [DirectiveKind::Target] => &[Family::Sharing, Family::Device],
            _ => &[Family::Device],
        },
        Name::UseDevicePtr | Name::UseDeviceAddr | Name::To | Name::From | Name::Aligned => {
            &[Family::Addresses]
        }
        Name::Enter | Name::Link | Name::Local | Name::Nontemporal => &[Family::Declared],
        _ if PRIVATISING.contains(&name)
            || matches!(name, Name::Shared | Name::Copyprivate | Name::Uniform) =>
        {
            &[Family::Sharing]
        }
        _ => &[],
    }
}

/// Repeating these changes nothing, and other compilers accept it.
fn may_list_twice(name: Name) -> bool {
    use Name::*;
    !matches!(name, Linear | Reduction | TaskReduction | InReduction | Induction)
        && !matches!(name, Aligned | Nontemporal)
}

fn compatible(directive: &Directive, first: &Clause, second: &Clause) -> bool {
    let is_pair = |one, other| {
        (first.name(), second.name()) == (one, other)
            || (first.name(), second.name()) == (other, one)
    };
    !overlap(first, second)
        || !families(directive, first.name())
            .iter()
            .any(|it| families(directive, second.name()).contains(it))
        || is_pair(Name::Firstprivate, Name::Lastprivate)
        || is_pair(Name::Map, Name::InReduction)
}

fn clause_error(directive: &Directive, clause: &Clause) -> Option<String> {
    use DirectiveKind::*;
    let has = |kinds: &[DirectiveKind]| directive.leaves.iter().any(|leaf| kinds.contains(leaf));
    let message = match &clause.kind {
        ClauseKind::Map { map_type, .. } => {
            let allowed: &[MapType] = match directive.kind() {
                TargetEnterData => &[MapType::To, MapType::Alloc],
                TargetExitData => &[MapType::From, MapType::Release, MapType::Delete],
                _ => &[MapType::To, MapType::From, MapType::ToFrom, MapType::Alloc],
            };
            return (!allowed.contains(map_type)).then(|| {
                let allowed = alternatives(allowed.iter().map(|allowed| allowed.spelling()));
                format!("`{}` takes the map types {allowed}, not `{map_type}`", directive.kind())
            });
        }
        ClauseKind::Schedule {
            kind: ScheduleKind::Auto | ScheduleKind::Runtime,
            chunk: Some(_),
            ..
        } => "the `auto` and `runtime` schedules take no chunk size",
        ClauseKind::Schedule { modifiers, .. }
            if modifiers.contains(&ScheduleModifier::Nonmonotonic)
                && (modifiers.contains(&ScheduleModifier::Monotonic)
                    || directive.clause(Name::Ordered).is_some()) =>
        {
            "a `nonmonotonic` schedule cannot also be `monotonic` or `ordered`"
        }
        ClauseKind::Reduction { modifier: ReductionModifier::Inscan, .. }
            if !has(&[For, Simd]) || has(&[Distribute, Taskloop]) =>
        {
            "an `inscan` reduction belongs on `for` or `simd`"
        }
        ClauseKind::Reduction { modifier: ReductionModifier::Task, .. }
            if !has(&[Parallel, For, Sections, Scope]) || has(&[Simd, Loop]) =>
        {
            "a `task` reduction belongs on `parallel`, `for`, `sections` or `scope`"
        }
        ClauseKind::Device { modifier: DeviceModifier::Ancestor, .. } if !has(&[Target]) => {
            "only `target` takes the `ancestor` modifier"
        }
        ClauseKind::Lastprivate { conditional: true, .. } if has(&[Distribute, Taskloop]) => {
            "OpenMP allows no `conditional` modifier on `distribute` or `taskloop`"
        }
        ClauseKind::Ordered { .. } if has(&[Distribute]) => {
            "a `distribute` loop cannot be `ordered`"
        }
        ClauseKind::MemoryOrder { order: MemoryOrder::Relaxed } if has(&[Flush]) => {
            "a `flush` cannot be `relaxed`"
        }
        ClauseKind::DeviceType { device_type: DeviceType::Host | DeviceType::Nohost }
            if directive.clause(Name::Indirect).is_some() =>
        {
            "an `indirect` function needs `device_type(any)`"
        }
        ClauseKind::Depend { items, .. } if has(&[Depobj]) && items.len() > 1 => {
            "a depend object holds one list item"
        }
        ClauseKind::Destroy { object: Some(object) }
            if let Argument::Name(own) = &directive.argument
                && own.text != object.text =>
        {
            "`destroy` must name the directive's own depend object"
        }
        ClauseKind::Copyin { .. } if has(&[Target]) => "a `target` construct cannot take `copyin`",
        ClauseKind::Fail { order: MemoryOrder::Release | MemoryOrder::AcqRel } => {
            "a failed comparison writes nothing, so its order cannot be `release` or `acq_rel`"
        }
        ClauseKind::Update { dependence: None } if has(&[Depobj]) => {
            "`update` needs a dependence type"
        }
        ClauseKind::Update { dependence: Some(DependenceType::Depobj) }
        | ClauseKind::Depend { dependence: DependenceType::Depobj, .. }
            if has(&[Depobj]) =>
        {
            "a depend object cannot hold a `depobj` dependence"
        }
        ClauseKind::Depend { dependence: DependenceType::Mutexinoutset, .. }
            if has(&[Taskwait]) =>
        {
            "`taskwait` cannot take a `mutexinoutset` dependence"
        }
        ClauseKind::Depend { dependence, items, .. }
            if !matches!(dependence, DependenceType::Out | DependenceType::Inout)
                && items.iter().any(ListItem::is_all_memory) =>
        {
            "`omp_all_memory` needs an `out` or `inout` dependence"
        }
        ClauseKind::Affinity { items, .. } if items.iter().any(ListItem::is_all_memory) => {
            "only `depend` takes `omp_all_memory`"
        }
        ClauseKind::Destroy { object: None } if has(&[Interop]) => "`destroy` needs an object",
        _ => return None,
    };
    Some(message.to_owned())
}

/// The objects of `interop` and the parameters of `adjust_args` may each be given once.
fn repeated_objects(directive: &Directive) -> Vec<Diagnostic> {
    let objects = directive.clauses.iter().flat_map(|clause| match &clause.kind {
        ClauseKind::Init { object, .. }
        | ClauseKind::Use { object }
        | ClauseKind::Destroy { object: Some(object) } => std::slice::from_ref(object),
        ClauseKind::AdjustArgs { parameters, .. } => parameters,
        _ => &[],
    });
    let mut seen = HashSet::new();
    let error = |it: &Expr| error_at!(it.span, "`{it}` is given twice");
    objects.filter(|it| !seen.insert(&it.text)).map(error).collect()
}

fn is_variable(item: &ListItem) -> bool {
    item.base_kind != BaseKind::Expression && !item.is_part()
}

fn not_whole(taker: &str, item: &ListItem) -> Diagnostic {
    error_at!(item.span, "`{taker}` takes whole variables, and `{}` is not one", item.text)
}

fn item_error(clause: &Clause, item: &ListItem) -> Option<Diagnostic> {
    let name = clause.name();
    let needs_array_part =
        matches!(name, Name::Reduction | Name::InReduction | Name::TaskReduction)
            || matches!(name, Name::HasDeviceAddr | Name::UseDeviceAddr | Name::Enter)
            || matches!(name, Name::Inclusive | Name::Exclusive);
    let takes_any_storage =
        matches!(name, Name::Map | Name::To | Name::From | Name::Depend | Name::Affinity);
    let needs_variable = !needs_array_part && !takes_any_storage;

    let is_array_part =
        item.base_kind != BaseKind::Expression && item.steps().iter().all(Step::is_subscript);

    let has_stride = item.path.iter().any(Step::is_strided);
    let mut after_section = item.path.iter().skip_while(|it| !matches!(it, Step::Section { .. }));
    let message = if needs_variable && !is_variable(item) {
        return Some(not_whole(name.spelling(), item));
    } else if needs_array_part && !is_array_part {
        format!("`{name}` takes variables and sections of them, and `{}` is neither", item.text)
    } else if !after_section.all(Step::is_subscript)
        && !matches!(name, Name::Depend | Name::Affinity)
    {
        "only subscripts may follow an array section".to_owned()
    } else if has_stride && !matches!(name, Name::To | Name::From) {
        "only `target update` takes an array section with a stride".to_owned()
    } else {
        return None;
    };
    Some(Diagnostic::error(message).at(item.span))
}

fn missing_clause(directive: &Directive) -> Option<Diagnostic> {
    use DirectiveKind::*;
    let one_of: &[Name] = match directive.kind() {
        TargetData => &[Name::Map, Name::UseDevicePtr, Name::UseDeviceAddr],
        TargetEnterData | TargetExitData | DeclareMapper => &[Name::Map],
        TargetUpdate => &[Name::To, Name::From],
        DeclareVariant | BeginDeclareVariant => &[Name::Match],
        DeclareReduction => &[Name::Combiner],
        DeclareInduction if directive.clause(Name::Inductor).is_some() => &[Name::Collector],
        DeclareInduction => &[Name::Inductor],
        Depobj => &[Name::Depend, Name::Update, Name::Destroy],
        Interop => &[Name::Init, Name::Use, Name::Destroy],
        Scan => &[Name::Inclusive, Name::Exclusive, Name::InitComplete],
        Tile | Stripe => &[Name::Sizes],
        Split => &[Name::Counts],
        Taskwait if directive.clause(Name::Nowait).is_some() => &[Name::Depend],
        Atomic if directive.clause(Name::Weak).or(directive.clause(Name::Fail)).is_some() => {
            &[Name::Compare]
        }
        _ => return None,
    };
    one_of.iter().all(|&name| directive.clause(name).is_none()).then(|| {
        let names = alternatives(one_of.iter().map(|name| name.spelling()));
        error_at!(directive.span, "this `{}` needs a clause: {names}", directive.name())
    })
}

fn unallocatable_items(directive: &Directive) -> Vec<Diagnostic> {
    let privatised = roots(&directive.clauses, PRIVATISING);
    let clauses = directive.clauses.iter().filter(|clause| clause.name() == Name::Allocate);
    let items = clauses.flat_map(|clause| clause.kind.items());
    let error = |item: &ListItem| {
        error_at!(item.span, "`{}` is in `allocate` but no clause makes it private", item.text)
    };
    items.filter(|item| !privatised.contains(item.root())).map(error).collect()
}

fn directive_error(directive: &Directive) -> Option<&'static str> {
    use DirectiveKind::*;
    let form = AtomicForm::of(&directive.clauses);
    let is_source =
        |clause: &Clause| clause.kind == ClauseKind::Doacross { dependence: Doacross::Source };
    Some(match (directive.kind(), form.kind, form.order) {
        _ if directive.leaves.ends_with(&[Distribute, Parallel]) => {
            "`distribute parallel` must be followed by `for`"
        }
        (Atomic, AtomicKind::Read, Some(MemoryOrder::Release)) => {
            "an atomic read cannot have `release` order"
        }
        (Atomic, AtomicKind::Write, Some(MemoryOrder::Acquire)) => {
            "an atomic write cannot have `acquire` order"
        }
        (Flush, _, Some(_)) if directive.argument != Argument::None => {
            "a `flush` cannot have both a memory order and a list"
        }
        (Depobj, ..) if directive.clauses.len() > 1 => "`depobj` takes exactly one clause",
        (Ordered, ..) if directive.clauses.len() > 1 && directive.clauses.iter().any(is_source) => {
            "a `source` dependence must be the only clause of its `ordered`"
        }
        (DeclareMapper, ..)
            if let Argument::Mapper { variable, .. } = &directive.argument
                && directive.items().all(|(_, it)| {
                    it.base_kind != BaseKind::Expression && it.base.text != variable.text
                }) =>
        {
            "a mapper must map its own variable, or a part of it"
        }
        (Requires, ..) if directive.clauses.is_empty() => "`requires` needs at least one clause",
        _ => return None,
    })
}
