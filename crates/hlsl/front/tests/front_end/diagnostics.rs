//! What is said about wrong programs. In a source, `@` stands where the caret must be.

use warpline_hlsl::{Options, Profile};

use crate::{EMPTY_ENTRY, compile, in_main, messages, with_profile};

/// Checks that `marked` gives one message, at the mark, and that it holds each of `parts`.
#[track_caller]
fn check(marked: &str, options: &Options, parts: &[&str]) {
    let compilation = compile(&marked.replacen('@', "", 1), options);
    let text = messages(&compilation);
    assert_eq!(compilation.diagnostics.len(), 1, "{marked}\n{text}");
    let caret = compilation.diagnostics[0].labels.first().map(|label| label.span.start as usize);
    assert_eq!(caret, marked.find('@'), "{marked}\n{text}");
    assert!(parts.iter().all(|part| text.contains(part)), "{marked}\n{text}");
}

#[track_caller]
fn check_statements(cases: &[(&str, &str)]) {
    for (statements, message) in cases {
        check(&in_main(statements), &Options::default(), &[message]);
    }
}

#[track_caller]
fn check_declarations(cases: &[(&str, &str)]) {
    for (declarations, message) in cases {
        check(&format!("{declarations}\n{EMPTY_ENTRY}"), &Options::default(), &[message]);
    }
}

#[test]
fn a_variable_hides_an_outer_one_in_its_own_initialiser() {
    check_statements(&[("double x = 1; { uint x = sizeof(@x); }", "used in its own initialiser")]);
}

#[test]
fn syntax() {
    check_statements(&[
        ("int a = 1@\nint b;", "expected `;` before `int`"),
        ("int a = (1 + @);", "expected an expression, found `)`"),
        ("int a = @09;", "`09` is not a valid literal"),
        ("int a = @99999999999999999999;", "does not fit in 64 bits"),
        ("int @* p;", "no pointers"),
        ("@goto end;", "no `goto`"),
        ("int @for;", "expected a name"),
        ("int a = @static_cast<int>(1);", "write `(T)x`"),
    ]);
    check_declarations(&[
        ("struct S { int a; }@\nint b;", "expected `;`"),
        ("struct S { @S() {} };", "no constructors"),
        ("struct S { S @operator=(S s); };", "cannot be overloaded"),
        ("Texture2D t : register(@first);", "expected a register"),
        ("@}", "closes nothing"),
        ("@/* never closed", "never ends"),
    ]);
    check("void main() @{ if (true) { }", &Options::default(), &["never closed"]);
}

#[test]
fn names() {
    check_statements(&[
        ("int count; @coutn = 1;", "did you mean `count`?"),
        ("Out[0] = @satruate(1);", "did you mean `saturate`?"),
        ("int a; float @a;", "already defined"),
        ("for (int i = 0; i < 2; i++) {} Out[0] = @i;", "`i` is not declared"),
        ("float3 v; v.@w = 1;", "`float3` has no member `w`"),
        ("float4 v; v.@xg = 1;", "has no member `xg`"),
        ("int a; struct S { int f() { return @a; } };", "a variable of another function"),
        // Later uses of a name whose declaration failed are not errors of their own.
        ("@Missing m; m.x = 1; Out[0] = m.y;", "`Missing` is not declared"),
    ]);
    check_declarations(&[
        ("struct S { int a; }; int f(S s) { return s.@b; }", "`S` has no member `b`"),
        ("struct S { S @inner; };", "not fully defined"),
        ("struct S { int a; static int f() { return @a; } };", "no `this`"),
        ("void f() {} void @f() {}", "already defined"),
        ("void f(); int @f();", "differ only in their result"),
    ]);
}

#[test]
fn types_and_conversions() {
    check_statements(&[
        ("float2 a; float3 b = @a;", "cannot convert `float2` to `float3`"),
        ("float3 a; float2 b = @a;", "warning: implicit truncation"),
        ("float4 v = @float4(1, 2, 3);", "too few elements: `float4` needs 4, not 3"),
        ("int a[2] = @{1, 2, 3};", "too many elements"),
        ("int a[2]; a[@2] = 1;", "the index 2 is outside `int[2]`"),
        ("int n = 2; int a[@n];", "must be a constant"),
        ("int a[@0];", "at least one element"),
        ("float f; Out[0] = @f << 1;", "`<<` needs integers"),
        ("float2 v; if (@v > 0) {}", "use `any()` or `all()`"),
        ("bool2 b; b = @b && b;", "use `and(a, b)`"),
        ("bool2 b; int2 v = @b ? 1 : 2;", "use `select"),
        ("@float16_t h;", "needs `-enable-16bit-types`"),
        ("Out[0] = 1 / @0;", "warning: division by zero"),
        ("struct A { int a; }; struct B { int b; }; A a; B b = @a;", "a cast can: `(B)`"),
        ("enum class E { X }; int a = @E::X;", "cannot convert `E` to `int`"),
    ]);
}

#[test]
fn writes_to_what_cannot_change() {
    check_statements(&[
        ("const int a = 1; @a = 2;", "it is constant"),
        ("const int a = Out[0]; @a++;", "it is constant"),
        ("float2 v; @v.xx = 1;", "repeats a component"),
        ("@(Out[0] + 1) = 2;", "not a variable"),
        ("int a; InterlockedAdd(@a, 1);", "only on `groupshared`"),
    ]);
    check_declarations(&[
        ("int global; void f() { @global = 1; }", "every global that is not `static`"),
        ("Buffer<int> b; void f() { @b[0] = 1; }", "read-only"),
        ("groupshared float g; void f() { InterlockedAdd(@g, 1); }", "32- or 64-bit integer"),
        ("int global = @1;", "warning: the initialiser of a global is ignored"),
    ]);
}

#[test]
fn control_flow() {
    check_statements(&[
        ("@break;", "inside a loop or a `switch`"),
        ("switch (Out[0]) { case 1: @continue; }", "inside a loop"),
        ("switch (Out[0]) { case 1: @case 2 - 1: break; }", "repeated"),
        ("return @1;", "cannot return a value"),
        ("[@unrol] for (;;) break;", "warning: the attribute `unrol` is ignored"),
    ]);
    check_declarations(&[
        ("int @f() {}", "error: `f` must return a value"),
        ("int @f(bool b) { if (b) return 1; }", "warning: `f` can reach its end"),
        (
            "int f(); int g() { return f(); } int f() { return @g(); } static int a = g();",
            "recursive",
        ),
        ("int f(); static int a = @f();", "never defined"),
    ]);
}

#[test]
fn failed_overloads_list_the_candidates() {
    let candidates =
        "void f(float3 v) {} void f(int a, out int b) {} template <class T> void f(T a, T b) {}";
    check(
        &format!("{candidates} void g() {{ @f(1u, 2.0f); }} {EMPTY_ENTRY}"),
        &Options::default(),
        &[
            "no matching function for the call `f(uint, float)`",
            "candidate `f(float3)`: it takes 1 argument(s)",
            "candidate `f(int, out int)`: argument 2 is an output and cannot be written",
            "`T` would have to be both `uint` and `float`",
        ],
    );
    check(
        &format!("void f(int2 a) {{}} void f(int3 a) {{}} void g() {{ @f(1); }} {EMPTY_ENTRY}"),
        &Options::default(),
        &["is ambiguous", "candidate `f(int2)`", "candidate `f(int3)`"],
    );
    check_statements(&[
        ("float2 v; @cross(v, v);", "candidate `cross(T3, T3)`"),
        ("double d; @asuint(d);", "candidate `asuint(double<...>, out uint<...>, out uint<...>)`"),
        ("@Out.Load();", "candidate `Load(uint index)`"),
        ("@Out.Store(0, 1);", "its methods are GetDimensions, Load, IncrementCounter"),
        (
            "Texture2DArray t; @t.SampleLevel(0.5);",
            "candidate `SampleLevel(sampler, float3 position, float level, [int2 offset])`",
        ),
        ("@Out.Append(1);", "`RWStructuredBuffer<int>` has no method `Append(literal int)`"),
    ]);
}

#[test]
fn an_error_in_a_template_shows_its_uses() {
    let source = "template <class T> int f(T t) { return t.@size; }
        template <class T> int g(T t) { return f(t); }
        static int a = g(1.5);";
    check(
        &format!("{source} {EMPTY_ENTRY}"),
        &Options::default(),
        &["`float` has no member `size`", "in `f<float>`", "in `g<float>`"],
    );
    let old = Options { language_version: 2018, ..Options::default() };
    check(&format!("@template <class T> void f() {{}} {EMPTY_ENTRY}"), &old, &["`-HV 2021`"]);
}

#[test]
fn resources() {
    check_declarations(&[
        ("RWBuffer<int> b : @register(t0);", "needs a `u` register"),
        ("@StructuredBuffer b;", "needs one element type"),
        ("@Texture2D<float4x4> t;", "must be a scalar or a vector"),
        ("@ConstantBuffer<int> c;", "must be a struct"),
        ("cbuffer C { float3 @v : packoffset(c0.z); }", "cross a 16-byte row"),
        (
            "Texture2D t; SamplerState s; void f() { t.SampleCmp(@s, 0, 0); }",
            "`SamplerComparisonState`",
        ),
    ]);
}

#[test]
fn unsupported_features_are_named() {
    check_declarations(&[
        ("void f() { @RaytracingShaderConfig config; }", "not plain globals"),
        ("@DispatchNodeInputRecord<uint> record;", "work graphs"),
    ]);
    for (profile, feature) in
        [("ms_6_4", "ms_6_5"), ("rootsig_1_1", "`-Frs`"), ("cs_7", "not a profile")]
    {
        assert!(profile.parse::<Profile>().unwrap_err().contains(feature));
    }
}

#[test]
fn entry_points() {
    let (compute, pixel) = (Options::default(), with_profile("ps_6_0"));
    check(
        "[numthreads(1, 1, 1)] void CSMain() {}",
        &compute,
        &["`main` is not defined", "this file has CSMain"],
    );
    check("void @main() {}", &compute, &["needs `[numthreads"]);
    check("[@numthreads(64, 32, 1)] void main() {}", &compute, &["1 to 1024 threads"]);
    check("[numthreads(1, 1, 1)] void main(uint @id) {}", &compute, &["needs a semantic"]);
    check(
        "[numthreads(1, 1, 1)] void main(uint @id : SV_VertexID) {}",
        &compute,
        &["input of a compute shader"],
    );
    check("float4 @main() : COLOR { return 0; }", &pixel, &["output of a pixel shader"]);
    check("void main(float a : A, float @b : a0) {}", &pixel, &["used twice"]);
}

#[test]
fn work_goes_on_after_an_error_but_not_for_ever() {
    let errors =
        |statements: &str| compile(&in_main(statements), &Options::default()).diagnostics.len();
    assert_eq!(
        errors("int a = ; if (a +) { a = 1; } else { a = 2; } for (a = 0; a <; a++) {} a = 1;"),
        3
    );
    assert_eq!(errors("first = 1; if (second) { third = 1; }"), 3);
    assert_eq!(errors(&"missing = 1;".repeat(100)), 20);
}

#[test]
fn line_directives_are_mentioned() {
    check_statements(&[("#line 40 \"graph.usf\"\n\n@missing = 1;", "this is graph.usf:41")]);
}
