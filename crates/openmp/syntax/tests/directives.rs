//! Parsing, validation, splitting and nesting, through the public interface.

use warpline_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use warpline_omp_syntax::{
    Argument, Association, AtomicForm, AtomicKind, BaseKind, ClauseKind, Directive, DirectiveKind,
    Language, ListItem, MapType, MemoryOrder, Step, check_nesting, parse, split,
};

/// One valid directive a line, which between them hold every clause.
const VALID: &str = include_str!("valid.txt");

fn attempt(text: &str, language: Language) -> (Option<Directive>, Vec<Diagnostic>) {
    parse(text, Span::new(FileId(0), 0..text.len()), language)
}

#[track_caller]
fn directive(text: &str) -> Directive {
    let (directive, diagnostics) = attempt(text, Language::Cxx);
    directive.unwrap_or_else(|| panic!("{text}: {diagnostics:#?}"))
}

#[track_caller]
fn item(text: &str) -> ListItem {
    let directive = directive(&format!("target update to({text})"));
    let [item] = directive.clauses[0].kind.items() else { panic!("{text} is not one item") };
    item.clone()
}

#[test]
fn valid_directives_parse() {
    for line in VALID.lines() {
        assert_eq!(split(&directive(line)).len(), directive(line).leaves.len());
    }
}

#[test]
fn list_items_have_a_base_and_a_path() {
    for (text, base, kind, first_element) in [
        ("a", "a", BaseKind::Name, "a"),
        ("s.p->q[i][1:n]", "s", BaseKind::Name, "s.p->q[i][1]"),
        ("(*s.p)[:n]", "s", BaseKind::Name, "(*s.p)[0]"),
        ("this->a[c ? 1 : 2 : n]", "this", BaseKind::This, "this->a[c ? 1 : 2]"),
        ("A<1, B<2>>::x[::2]", "A<1, B<2>>::x", BaseKind::QualifiedName, "A<1, B<2>>::x[0]"),
        ("((int *)p)[2:n]", "(int *)p", BaseKind::Expression, "((int *)p)[2]"),
        ("v.data()[:n]", "v.data()", BaseKind::Expression, "(v.data())[0]"),
        ("*(p + 1)", "p + 1", BaseKind::Expression, "(*(p + 1))"),
        ("c ? a : b", "c ? a : b", BaseKind::Expression, "(c ? a : b)"),
        ("([2][n])p", "p", BaseKind::Name, "(*(__typeof__(*p) (*)[2][n])p)"),
    ] {
        let item = item(text);
        assert_eq!((&*item.text, &*item.base.text, item.base_kind), (text, base, kind));
        assert_eq!(item.prefix(item.path.len()), first_element);
    }
}

#[test]
fn two_colons_are_a_scope_only_in_cxx() {
    assert!(matches!(item("a[n::s]").path[..], [Step::Index(_)]));
    let directive = attempt("target update to(a[n::s])", Language::C).0.unwrap();
    let path = &directive.clauses[0].kind.items()[0].path;
    assert!(matches!(path[..], [Step::Section { lower: Some(_), length: None, stride: Some(_) }]));
}

#[test]
fn old_and_new_spellings_agree() {
    let names = |text| {
        let directive = directive(text);
        (directive.clauses.iter().map(|clause| clause.name()).collect::<Vec<_>>(), directive.leaves)
    };
    for (old, new) in [
        ("target enter data map(a)", "target_enter_data map(to: a)"),
        ("declare target", "begin declare_target"),
        ("declare target(a)", "declare target enter(a)"),
        ("declare target to(a)", "declare_target enter(a)"),
        ("ordered depend(sink: i - 1)", "ordered doacross(sink: i - 1)"),
        ("metadirective default(for)", "metadirective otherwise(for)"),
        ("declare reduction(r: T: f(omp_out))", "declare reduction(r: T) combiner(f(omp_out))"),
    ] {
        assert_eq!(names(old), names(new));
    }
}

#[test]
fn arguments_are_structured() {
    let map = directive("target exit data map(always, iterator(long i = 0:n:2): a[i])");
    let ClauseKind::Map { map_type, modifiers, .. } = &map.clauses[0].kind else { panic!() };
    assert_eq!((*map_type, modifiers.always), (MapType::From, true));
    let range = &modifiers.iterators[0];
    assert_eq!((&*range.name.text, &*range.end.text), ("i", "n"));

    let reduction = directive("declare reduction(m : std::pair<int, int>, T * : f(omp_out))");
    let Argument::Operator { types, .. } = reduction.argument else { panic!() };
    assert_eq!((&*types[0].text, &*types[1].text), ("std::pair<int, int>", "T *"));

    let meta = directive(r#"metadirective when(device={arch("nvptx")}: teams loop)"#);
    let ClauseKind::When { selector, variant } = &meta.clauses[0].kind else { panic!() };
    assert_eq!(selector.selectors[0].properties[0].text, "nvptx");
    assert_eq!((variant.name(), variant.association()), ("teams loop".into(), Association::Loop));

    let form = AtomicForm::of(&directive("atomic capture, acq_rel").clauses);
    assert_eq!((form.kind, form.capture), (AtomicKind::Update, true));
    assert_eq!(form.order, Some(MemoryOrder::AcqRel));
    assert_eq!(directive("ordered depend(source)").association(), Association::Standalone);
}

#[test]
fn errors_point_at_the_fault() {
    for (text, place, words) in [
        ("paralel for", "paralel", "did you mean `parallel`"),
        ("declare targt", "declare targt", "did you mean `declare target`"),
        ("target teams distibute", "distibute", "did you mean `distribute`"),
        ("target updat", "updat", "did you mean `update`"),
        ("target teams parallel for", "parallel", "combines with `distribute`"),
        ("parallel numthreads(4)", "numthreads", "did you mean `num_threads`"),
        ("parallel map(a)", "map", "does not take"),
        ("parallel private", "private", "needs an argument"),
        ("task untied(1)", "1", "takes no argument"),
        ("for collapse(2) collapse(3)", "collapse(3)", "repeated"),
        ("flush relaxed", "relaxed", "cannot be `relaxed`"),
        ("for schedule(dinamic)", "dinamic", "did you mean `dynamic`"),
        ("target map(tofron: a)", "tofron", "did you mean `tofrom`"),
        ("target map(a[0:n)", ")", "expected `]`"),
        ("target map(a b)", "b", "expected `,`"),
        ("target map(delete: a)", "map(delete: a)", "not `delete`"),
        ("target map(a[0:n:2])", "a[0:n:2]", "stride"),
        ("target if(parallel: c)", "parallel", "expected `target`"),
        ("target parallel if(c) if(target: d)", "if(target: d)", "repeated"),
        ("target update device(0)", "target update", "`to` or `from`"),
        ("parallel private(a) shared(a)", "a", "both `private` and `shared`"),
        ("parallel private(a[0])", "a[0]", "whole variables"),
        ("parallel reduction(s)", "s", "an operator"),
        ("parallel allocate(a)", "a", "no clause makes it private"),
        ("taskloop grainsize(1) num_tasks(2)", "num_tasks(2)", "cannot be combined"),
        ("interop init(target: o) use(o)", "o", "twice"),
        ("atomic read release", "atomic", "`release`"),
        ("distribute parallel", "distribute parallel", "followed by `for`"),
        ("metadirective when(devce={kind(gpu)}:)", "devce", "did you mean `device`"),
    ] {
        let (directive, diagnostics) = attempt(text, Language::Cxx);
        assert!(directive.is_none(), "{text}");
        let error = &diagnostics[0];
        assert_eq!(&text[error.labels[0].span.range()], place, "{text}");
        let said = format!("{} {}", error.message, error.help.as_deref().unwrap_or(""));
        assert!(said.contains(words), "{text}: {said}");
    }
}

#[test]
fn each_bad_clause_is_reported() {
    let text = "parallel privat(a) num_threads() shared(b) default(all)";
    assert_eq!(attempt(text, Language::C).1.len(), 3);
}

/// Each leaf with its clauses and their items; `+` marks an implied clause.
fn leaves(text: &str) -> String {
    let leaves = split(&directive(text)).into_iter().map(|leaf| {
        leaf.clauses.iter().fold(leaf.kind.to_string(), |line, clause| {
            let items: Vec<_> = clause.kind.items().iter().map(|item| &*item.text).collect();
            let mark = if clause.implied { "+" } else { "" };
            format!("{line} {mark}{}({})", clause.name(), items.join(","))
        })
    });
    leaves.collect::<Vec<_>>().join("; ")
}

#[test]
fn clauses_go_to_their_leaves() {
    for (text, expected) in [
        (
            "target teams distribute parallel for reduction(+: s) private(t) nowait",
            "target nowait() +map(s); teams reduction(s); distribute; parallel +shared(s); \
             for reduction(s) private(t)",
        ),
        (
            "target teams loop reduction(+: a[:n]) map(a[:n])",
            "target map(a[:n]); teams +shared(a); loop reduction(a[:n])",
        ),
        (
            "target parallel for firstprivate(a, b) lastprivate(b) if(target: c)",
            "target firstprivate(a) if() +map(b); parallel +shared(a,b); \
             for firstprivate(a,b) lastprivate(b)",
        ),
        (
            "target teams firstprivate(a) allocate(a) thread_limit(1)",
            "target firstprivate(a) allocate(a) thread_limit(); \
             teams firstprivate(a) allocate(a) thread_limit()",
        ),
        (
            "parallel for simd linear(j) collapse(2) if(c) private(p) allocate(j)",
            "parallel if() +shared(j); for linear(j) collapse() allocate(j); \
             simd linear(j) collapse() if() private(p)",
        ),
        (
            "parallel masked taskloop firstprivate(a) filter(1)",
            "parallel +shared(a); masked filter(); taskloop firstprivate(a)",
        ),
    ] {
        assert_eq!(leaves(text), expected);
    }
}

#[test]
fn nesting_is_checked() {
    use DirectiveKind::*;
    for (text, enclosing, is_valid) in [
        ("teams", &[Target][..], true),
        ("teams", &[Parallel], false),
        ("distribute", &[], true),
        ("distribute", &[Target], false),
        ("for", &[Target, Teams], false),
        ("for", &[Parallel, For], false),
        ("parallel for", &[Parallel, For], true),
        ("barrier", &[Parallel, Critical], false),
        ("barrier", &[Single, Parallel], true),
        ("atomic", &[Parallel, For, Simd], true),
        ("critical", &[Simd, Tile], false),
        ("section", &[Parallel], false),
        ("cancel for", &[Parallel, For], true),
        ("cancel for", &[Parallel], false),
    ] {
        assert_eq!(check_nesting(&directive(text), enclosing).is_none(), is_valid, "{text}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = format!("target map({}a{})", "(".repeat(100_000), ")".repeat(100_000));
    let variants = format!("{}{}", "metadirective otherwise(".repeat(100), ")".repeat(100));
    for text in [brackets, variants] {
        assert!(attempt(&text, Language::C).1[0].message.contains("nest more than"));
    }
}

/// Splices valid directives at random: any text gives a directive or an error that can be drawn.
#[test]
fn mutated_directives_never_panic() {
    let rounds = std::env::var("WARPLINE_FUZZ_ROUNDS").map_or(8_000, |text| text.parse().unwrap());
    let lines: Vec<&str> = VALID.lines().collect();
    let junk = ["(", ")", "[", "]", ":", "::", ",", "<", ">", ">>", "?", "\"", "'", "é", "\\", "#"];
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for round in 0..rounds {
        let mut text = lines[below(lines.len())].to_owned();
        for _ in 0..1 + below(3) {
            let start = text.floor_char_boundary(below(text.len() + 1));
            let end = text.floor_char_boundary(start + below(6));
            let donor = lines[below(lines.len())];
            let pieces = ["", junk[below(junk.len())], &donor[below(donor.len())..]];
            text.replace_range(start..end, pieces[below(pieces.len())]);
        }
        let (directive, diagnostics) = attempt(&text, [Language::C, Language::Cxx][round % 2]);
        assert_eq!(directive.is_none(), diagnostics.iter().any(Diagnostic::is_error), "{text}");
        if let Some(directive) = directive {
            assert!(!split(&directive).is_empty());
        } else if round % 16 == 0 {
            let mut sources = SourceMap::default();
            sources.add("fuzz.c", text);
            assert!(diagnostics[0].render(&sources, false).contains("fuzz.c"));
        }
    }
}
