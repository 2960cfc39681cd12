//! `ID3D12LibraryReflection`, and the functions that live as long as it does.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use crate::com::{Class, Guid, Method, Object, Out, Status, Table, Text, methods};
use crate::description::{Description, Node};
use crate::reflection::{Item, LEVEL_12_0, Named, Role, at, binding, items, named};

pub struct Library(Vec<Function>);

/// It is not counted. A failed search gives one with no name, whose methods fail.
#[repr(C)]
struct Function {
    methods: Table,
    name: Option<CString>,
    version: u32,
    features: u64,
    bindings: Vec<Arc<Item>>,
    buffers: Vec<Arc<Item>>,
}

const FUNCTION_METHODS: &[Method] = methods![
    describe_function,
    buffer_at,
    buffer_named,
    binding_at,
    variable_named,
    binding_named,
    parameter
];

static MISSING: Function = Function {
    methods: Table::of(FUNCTION_METHODS),
    name: None,
    version: 0,
    features: 0,
    bindings: Vec::new(),
    buffers: Vec::new(),
};

impl Library {
    pub fn new(description: &Description) -> Library {
        let function = |function: &Node| {
            let used = function
                .children
                .iter()
                .filter_map(|it| description.bindings.get(it.numbers[0] as usize));
            let is_used = |buffer: &&Node| used.clone().any(|binding| binding.name == buffer.name);
            let [version, low, high, ..] = function.numbers;
            Function {
                methods: Table::of(FUNCTION_METHODS),
                name: CString::new(&*function.name).ok(),
                version,
                features: u64::from(low) | u64::from(high) << 32,
                buffers: items(description.buffers.iter().filter(is_used)),
                bindings: items(used),
            }
        };
        Library(description.functions.iter().map(function).collect())
    }
}

/// The creator, the flags and the number of functions.
#[repr(C)]
struct LibraryDescription(*const c_char, u32, u32);

#[repr(C)]
struct FunctionDescription {
    version: u32,
    creator: *const c_char,
    flags: u32,
    buffers_and_bindings: [u32; 2],
    statistics: [u32; 21],
    feature_level: u32,
    features: u64,
    name: *const c_char,
    parameters_and_kinds: [u32; 4],
}

impl Class for Library {
    const INTERFACES: &[Guid] = &[Guid::new(0x8e349d19_54db_4a56_9dc9_119d87bdb804)];
    const METHODS: &[Method] = methods![for Self: describe, function_at];
}

extern "system" fn describe(this: &Object<Library>, out: Out<LibraryDescription>) -> Status {
    out.set(Ok(LibraryDescription(c"warpline".as_ptr(), 0, this.value.0.len() as u32)))
}

extern "system" fn function_at(this: &Object<Library>, index: u32) -> &Function {
    this.value.0.get(index as usize).unwrap_or(&MISSING)
}

extern "system" fn describe_function(this: &Function, out: Out<FunctionDescription>) -> Status {
    out.set(this.name.as_ref().ok_or(Status::FAILED).map(|name| FunctionDescription {
        version: this.version,
        creator: c"warpline".as_ptr(),
        flags: 0,
        buffers_and_bindings: [this.buffers.len() as u32, this.bindings.len() as u32],
        statistics: [0; 21],
        feature_level: LEVEL_12_0,
        features: this.features,
        name: name.as_ptr(),
        parameters_and_kinds: [0; 4],
    }))
}

extern "system" fn buffer_at(this: &Function, index: u32) -> &Item {
    at(&this.buffers, index, Role::Buffer)
}

extern "system" fn buffer_named(this: &Function, name: Text) -> &Item {
    named(&this.buffers, &name, Role::Buffer)
}

extern "system" fn binding_at(this: &Function, index: u32, out: Out<Named<9>>) -> Status {
    out.set(binding(at(&this.bindings, index, Role::Buffer)))
}

extern "system" fn binding_named(this: &Function, name: Text, out: Out<Named<9>>) -> Status {
    out.set(binding(named(&this.bindings, &name, Role::Buffer)))
}

extern "system" fn variable_named(this: &Function, name: Text) -> &Item {
    named(this.buffers.iter().flat_map(|buffer| &buffer.children), &name, Role::Variable)
}

/// As from DXC, parameters are not described. The one method of this stand-in fails.
extern "system" fn parameter(_: *const c_void, _: i32) -> &'static Table {
    extern "system" fn fail() -> Status {
        Status::FAILED
    }
    static NO_PARAMETER: Table = Table::of(methods![fail]);
    &NO_PARAMETER
}
