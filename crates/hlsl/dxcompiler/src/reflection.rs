//! `ID3D12ShaderReflection`, with the buffers, variables and types that live as long as it does.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use crate::com::{
    self, Class, Guid, Interface, Method, Object, Out, Result, Status, Table, Text, methods,
};
use crate::description::{self, Description, Node};

use crate::library::Library;

pub const LEVEL_12_0: u32 = 0xc000;

pub fn of(container: &[u8], id: &Guid) -> Result<Interface> {
    let description = description::decode(container).ok_or(Status::INVALID)?;
    if description.is_library {
        return com::create(Library::new(&description)).query(id);
    }
    let (bindings, buffers) = (items(&description.bindings), items(&description.buffers));
    let signatures = description.signatures.each_ref().map(items);
    com::create(Shader { bindings, buffers, signatures, description }).query(id)
}

/// Buffers, bindings or parameters.
pub fn items<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Arc<Item>> {
    nodes.into_iter().map(|node| Item::new(node, Role::Buffer, std::ptr::null())).collect()
}

struct Shader {
    description: Description,
    bindings: Vec<Arc<Item>>,
    buffers: Vec<Arc<Item>>,
    signatures: [Vec<Arc<Item>>; 3],
}

#[derive(Clone, Copy)]
pub enum Role {
    Buffer,
    Variable,
    Type,
}

/// A [`Node`] as an object that is not counted. A failed search gives one with no name, whose methods fail.
#[repr(C)]
pub struct Item {
    methods: Table,
    name: Option<CString>,
    numbers: [u32; 9],
    pub children: Vec<Arc<Item>>,
    /// The address of its buffer.
    buffer: usize,
}

const TABLES: [&[Method]; 3] = [
    methods![describe_buffer, variable_at, variable_named],
    methods![describe_variable, type_of, buffer_of, no_slot],
    methods![
        describe_type,
        member_at,
        member_named,
        member_name,
        is_equal,
        no_type,
        no_type,
        zero,
        no_type,
        is_equal,
        is_false
    ],
];

static MISSING: [Item; 3] =
    [Item::missing(Role::Buffer), Item::missing(Role::Variable), Item::missing(Role::Type)];

impl Item {
    const fn missing(role: Role) -> Item {
        Item {
            methods: Table::of(TABLES[role as usize]),
            name: None,
            numbers: [0; 9],
            children: Vec::new(),
            buffer: 0,
        }
    }

    fn new(node: &Node, role: Role, buffer: *const Item) -> Arc<Item> {
        Arc::new_cyclic(|this| {
            let buffer = if buffer.is_null() { this.as_ptr() } else { buffer };
            let inner = if let Role::Variable = role { Role::Type } else { Role::Variable };
            let children =
                node.children.iter().map(|child| Item::new(child, inner, buffer)).collect();
            Item {
                methods: Table::of(TABLES[role as usize]),
                name: CString::new(&*node.name).ok(),
                numbers: node.numbers,
                children,
                buffer: buffer.expose_provenance(),
            }
        })
    }

    fn name(&self) -> Result<*const c_char> {
        self.name.as_deref().map(|name| name.as_ptr()).ok_or(Status::FAILED)
    }

    fn first<const N: usize>(&self) -> [u32; N] {
        std::array::from_fn(|index| self.numbers[index])
    }
}

pub fn at(items: &[Arc<Item>], index: u32, role: Role) -> &Item {
    items.get(index as usize).map_or(&MISSING[role as usize], |item| item)
}

pub fn named<'a>(
    items: impl IntoIterator<Item = &'a Arc<Item>>,
    name: &Text,
    role: Role,
) -> &'a Item {
    items
        .into_iter()
        .find(|item| item.name.as_deref() == Some(name.get()))
        .map_or(&MISSING[role as usize], |item| item)
}

/// The descriptions of a binding, a buffer and a parameter are a name and then numbers.
#[repr(C)]
pub struct Named<const N: usize>(*const c_char, [u32; N]);

#[repr(C)]
struct ShaderDescription {
    version: u32,
    creator: *const c_char,
    flags: u32,
    counts: [u32; 4],
    statistics: [u32; 19],
    stage_numbers: [u32; 9],
    more_statistics: [u32; 3],
}

#[repr(C)]
struct VariableDescription {
    name: *const c_char,
    offset_and_size: [u32; 2],
    flags: u32,
    default: *const c_void,
    textures_and_samplers: [u32; 4],
}

#[repr(C)]
struct TypeDescription([u32; 7], *const c_char);

impl Class for Shader {
    const INTERFACES: &[Guid] = &[Guid::new(0x5a58797d_a72c_478d_8ba2_efc6b0efe88e)];
    const METHODS: &[Method] = methods![for Self: describe, buffer_at, buffer_named, binding_at, parameter::<0>, parameter::<1>, parameter::<2>, any_variable_named, binding_named, zero, zero, zero, zero, input_primitive, is_per_sample, zero, feature_level, group_size, features];
}

extern "system" fn describe(this: &Object<Shader>, out: Out<ShaderDescription>) -> Status {
    let Shader { description, bindings, buffers, signatures } = &this.value;
    let counts =
        [buffers, bindings, &signatures[0], &signatures[1]].map(|items| items.len() as u32);
    out.set(Ok(ShaderDescription {
        version: description.shader_version,
        creator: c"warpline".as_ptr(),
        flags: 0,
        counts,
        statistics: [0; 19],
        stage_numbers: description.stage_numbers,
        more_statistics: [0; 3],
    }))
}

extern "system" fn buffer_at(this: &Object<Shader>, index: u32) -> &Item {
    at(&this.value.buffers, index, Role::Buffer)
}

extern "system" fn buffer_named(this: &Object<Shader>, name: Text) -> &Item {
    named(&this.value.buffers, &name, Role::Buffer)
}

pub fn binding(item: &Item) -> Result<Named<9>> {
    Ok(Named(item.name().or(Err(Status::INVALID))?, item.numbers))
}

extern "system" fn binding_at(this: &Object<Shader>, index: u32, out: Out<Named<9>>) -> Status {
    out.set(binding(at(&this.value.bindings, index, Role::Buffer)))
}

extern "system" fn binding_named(this: &Object<Shader>, name: Text, out: Out<Named<9>>) -> Status {
    out.set(binding(named(&this.value.bindings, &name, Role::Buffer)))
}

extern "system" fn parameter<const SIGNATURE: usize>(
    this: &Object<Shader>,
    index: u32,
    out: Out<Named<7>>,
) -> Status {
    let reorder = |Named(name, [stream, _, index, system, ty, register, masks, precision, _])| {
        Named(name, [index, register, system, ty, masks, stream, precision])
    };
    out.set(binding(at(&this.value.signatures[SIGNATURE], index, Role::Buffer)).map(reorder))
}

extern "system" fn any_variable_named(this: &Object<Shader>, name: Text) -> &Item {
    named(this.value.buffers.iter().flat_map(|buffer| &buffer.children), &name, Role::Variable)
}

/// Instructions are not counted, and there are no interfaces.
extern "system" fn zero() -> u32 {
    0
}

extern "system" fn input_primitive(this: &Object<Shader>) -> u32 {
    this.value.description.stage_numbers[2]
}

extern "system" fn is_per_sample(this: &Object<Shader>) -> u32 {
    this.value.description.is_per_sample.into()
}

extern "system" fn feature_level(_: &Object<Shader>, out: Out<u32>) -> Status {
    out.set(Ok(LEVEL_12_0))
}

extern "system" fn group_size(this: &Object<Shader>, x: Out<u32>, y: Out<u32>, z: Out<u32>) -> u32 {
    let threads = this.value.description.threads;
    [x, y, z].into_iter().zip(threads).for_each(|(out, side)| out.set_with(|| side));
    threads.into_iter().fold(1, u32::saturating_mul)
}

extern "system" fn features(this: &Object<Shader>) -> u64 {
    this.value.description.features
}

extern "system" fn describe_buffer(this: &Item, out: Out<Named<4>>) -> Status {
    let [kind, size] = this.first();
    out.set(this.name().map(|name| Named(name, [kind, this.children.len() as u32, size, 0])))
}

extern "system" fn variable_at(this: &Item, index: u32) -> &Item {
    at(&this.children, index, Role::Variable)
}

extern "system" fn variable_named(this: &Item, name: Text) -> &Item {
    named(&this.children, &name, Role::Variable)
}

/// Every variable counts as used.
extern "system" fn describe_variable(this: &Item, out: Out<VariableDescription>) -> Status {
    const USED: u32 = 2;
    let textures_and_samplers = [u32::MAX, 0, u32::MAX, 0];
    out.set(this.name().map(|name| VariableDescription {
        name,
        offset_and_size: this.first(),
        flags: USED,
        default: std::ptr::null(),
        textures_and_samplers,
    }))
}

extern "system" fn type_of(this: &Item) -> &Item {
    at(&this.children, 0, Role::Type)
}

extern "system" fn buffer_of(this: &Item) -> *const Item {
    if this.buffer == 0 {
        &MISSING[Role::Buffer as usize]
    } else {
        std::ptr::with_exposed_provenance(this.buffer)
    }
}

extern "system" fn no_slot() -> u32 {
    u32::MAX
}

extern "system" fn describe_type(this: &Item, out: Out<TypeDescription>) -> Status {
    out.set(this.name().map(|name| TypeDescription(this.first(), name)))
}

extern "system" fn member_at(this: &Item, index: u32) -> &Item {
    type_of(variable_at(this, index))
}

extern "system" fn member_named(this: &Item, name: Text) -> &Item {
    type_of(variable_named(this, name))
}

extern "system" fn member_name(this: &Item, index: u32) -> *const c_char {
    variable_at(this, index).name().unwrap_or(std::ptr::null())
}

extern "system" fn is_equal(this: &Item, other: Option<&Item>) -> Status {
    let is_same =
        other.is_some_and(|other| other.name == this.name && other.first::<6>() == this.first());
    if is_same { Status::OK } else { Status::FALSE }
}

extern "system" fn no_type() -> *const Item {
    std::ptr::null()
}

extern "system" fn is_false() -> Status {
    Status::FALSE
}
