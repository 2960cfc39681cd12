//! Metadata: source locations, debug subprograms, and the hints on loops and memory accesses.

use std::collections::HashMap;
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::text::copy_text;
use crate::{Context, Module, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Metadata<'ctx> {
    pub(crate) raw: LLVMMetadataRef,
    context: PhantomData<&'ctx Context>,
}

/// A place in the source, with the chain of calls that were inlined to bring it here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location<'ctx>(pub(crate) Metadata<'ctx>);

/// The positions of some of a `DISubprogram`'s operands.
const SUBPROGRAM_NAME: usize = 2;
const SUBPROGRAM_TYPE: usize = 4;
const SUBPROGRAM_UNIT: usize = 5;

impl Context {
    pub fn metadata_string(&self, text: &str) -> Metadata<'_> {
        Metadata::new(llvm!(LLVMMDStringInContext2(self.raw, text.as_ptr().cast(), text.len())))
    }

    pub fn metadata_node<'ctx>(&'ctx self, items: &[Metadata<'ctx>]) -> Metadata<'ctx> {
        Metadata::node(self.raw, items)
    }

    /// A node whose first operand is itself, and so is unlike any other: a loop's id, or an alias scope.
    pub fn self_referring_node<'ctx>(&'ctx self, rest: &[Metadata<'ctx>]) -> Metadata<'ctx> {
        Metadata::self_referring(self.raw, rest)
    }

    /// A loop property such as `!{"llvm.loop.unroll.count", i32 4}`.
    pub fn property<'ctx>(&'ctx self, name: &str, values: &[Metadata<'ctx>]) -> Metadata<'ctx> {
        self.metadata_node(&[&[self.metadata_string(name)], values].concat())
    }

    /// A new access group, for `llvm.access.group` and `llvm.loop.parallel_accesses`.
    pub fn access_group(&self) -> Metadata<'_> {
        // The C API cannot make an empty distinct node, but the parser can.
        let module = self.parse_text("!group = !{!0}\n!0 = distinct !{}").expect("valid IR");
        module.named_metadata("group")[0]
    }
}

impl<'ctx> Metadata<'ctx> {
    pub(crate) fn new(raw: LLVMMetadataRef) -> Self {
        Self::optional(raw).expect("LLVM returned no metadata")
    }

    pub(crate) fn optional(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Metadata { raw, context: PhantomData })
    }

    fn node(context: LLVMContextRef, items: &[Self]) -> Self {
        let start = items.as_ptr().cast_mut().cast();
        Metadata::new(llvm!(LLVMMDNodeInContext2(context, start, items.len())))
    }

    fn self_referring(context: LLVMContextRef, rest: &[Self]) -> Self {
        let stand_in = Metadata::new(llvm!(LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0)));
        let node = Self::node(context, &[&[stand_in], rest].concat());
        llvm!(LLVMMetadataReplaceAllUsesWith(stand_in.raw, node.raw));
        node
    }

    fn operands_in(self, context: LLVMContextRef) -> Vec<Option<Self>> {
        let node = llvm!(LLVMMetadataAsValue(context, self.raw));
        if llvm!(LLVMIsAMDNode(node)).is_null() {
            return Vec::new();
        }
        let mut raw = vec![std::ptr::null_mut(); llvm!(LLVMGetMDNodeNumOperands(node)) as usize];
        llvm!(LLVMGetMDNodeOperands(node, raw.as_mut_ptr()));
        let lasting = |operand| Value::optional(operand).filter(|it| it.is_lasting_metadata());
        raw.into_iter().map(|operand| lasting(operand).map(Value::as_metadata)).collect()
    }

    pub fn operands(self, context: &'ctx Context) -> Vec<Option<Self>> {
        self.operands_in(context.raw)
    }

    fn text_in(self, context: LLVMContextRef) -> String {
        llvm!(copy_text(|length| LLVMGetMDString(LLVMMetadataAsValue(context, self.raw), length)))
    }

    /// The text of a string, or nothing for other metadata.
    pub fn text(self, context: &'ctx Context) -> String {
        self.text_in(context.raw)
    }

    fn is_location(self) -> bool {
        matches!(llvm!(LLVMGetMetadataKind(self.raw)), LLVMMetadataKind::LLVMDILocationMetadataKind)
    }
}

impl<'ctx> Location<'ctx> {
    fn new(
        context: LLVMContextRef,
        (line, column): (u32, u32),
        scope: LLVMMetadataRef,
        inlined_at: Option<Self>,
    ) -> Self {
        let inlined_at = inlined_at.map_or(std::ptr::null_mut(), |location| location.0.raw);
        let raw = llvm!(LLVMDIBuilderCreateDebugLocation(context, line, column, scope, inlined_at));
        Location(Metadata::new(raw))
    }

    /// A line and column in a subprogram or a lexical block.
    pub fn in_scope(context: &'ctx Context, scope: Metadata<'ctx>, line: u32, column: u32) -> Self {
        use LLVMMetadataKind::*;
        assert!(matches!(
            llvm!(LLVMGetMetadataKind(scope.raw)),
            LLVMDISubprogramMetadataKind
                | LLVMDILexicalBlockMetadataKind
                | LLVMDILexicalBlockFileMetadataKind
        ));
        Location::new(context.raw, (line, column), scope.raw, None)
    }

    fn scope(self) -> LLVMMetadataRef {
        llvm!(LLVMDILocationGetScope(self.0.raw))
    }

    pub fn line(self) -> u32 {
        llvm!(LLVMDILocationGetLine(self.0.raw))
    }

    pub fn column(self) -> u32 {
        llvm!(LLVMDILocationGetColumn(self.0.raw))
    }

    /// The file's name as the compiler was given it.
    pub fn file(self) -> String {
        let Some(file) = Metadata::optional(llvm!(LLVMDIScopeGetFile(self.scope()))) else {
            return String::new();
        };
        llvm!(copy_text(|length| LLVMDIFileGetFilename(file.raw, length)))
    }

    /// The call that was inlined.
    pub fn inlined_at(self) -> Option<Self> {
        Metadata::optional(llvm!(LLVMDILocationGetInlinedAt(self.0.raw))).map(Location)
    }

    /// The source name of the function that holds this place.
    pub fn function_name(self, context: &'ctx Context) -> String {
        let name = self.subprogram(context).and_then(|it| it.operands(context)[SUBPROGRAM_NAME]);
        name.map(|name| name.text(context)).unwrap_or_default()
    }

    fn subprogram(self, context: &'ctx Context) -> Option<Metadata<'ctx>> {
        // A lexical block's second operand is the scope around it.
        let outer = |scope: &Metadata<'ctx>| *scope.operands(context).get(1)?;
        std::iter::successors(Some(Metadata::new(self.scope())), outer).find(|scope| {
            let kind = llvm!(LLVMGetMetadataKind(scope.raw));
            matches!(kind, LLVMMetadataKind::LLVMDISubprogramMetadataKind)
        })
    }

    /// This place as it is after its outermost function is inlined at `call`.
    fn inlined_into(self, context: LLVMContextRef, call: Self) -> Self {
        let outer = self.inlined_at().map_or(call, |outer| outer.inlined_into(context, call));
        Location::new(context, (self.line(), self.column()), self.scope(), Some(outer))
    }
}

impl Module<'_> {
    /// Makes the nodes of a named list refer to nothing. The C API cannot remove the list.
    pub fn blank_named_metadata(&self, name: &str) {
        let context = self.context();
        for node in self.named_metadata(name) {
            let value = llvm!(LLVMMetadataAsValue(context.raw, node.raw));
            for index in 0..node.operands(context).len() as u32 {
                llvm!(LLVMReplaceMDNodeOperandWith(value, index, context.metadata_string("").raw));
            }
        }
    }

    /// Removes all debug information but the lines.
    pub fn keep_only_line_tables(&self) -> Result<(), crate::Error> {
        let file_of = |location: Location| llvm!(LLVMDIScopeGetFile(location.scope()));
        let instructions = self.definitions().into_iter().flat_map(Value::instructions);
        let files: Vec<_> =
            instructions.filter_map(|it| Some((it, file_of(it.location()?)))).collect();
        self.run_passes("strip-nonlinetable-debuginfo", None)?;
        // The pass gives each line its function's file, though a body may include another.
        let builder = llvm!(LLVMCreateDIBuilder(self.raw));
        for (instruction, file) in files {
            let Some(old) = instruction.location().filter(|&it| file_of(it) != file) else {
                continue;
            };
            let scope = llvm!(LLVMDIBuilderCreateLexicalBlockFile(builder, old.scope(), file, 0));
            let place = (old.line(), old.column());
            instruction.set_location(Some(Location::new(
                self.context().raw,
                place,
                scope,
                old.inlined_at(),
            )));
        }
        llvm!(LLVMDisposeDIBuilder(builder));
        Ok(())
    }

    /// Moves the line tables of all functions to the compile unit of the first. Each line keeps its file.
    pub fn merge_compile_units(&self) {
        let context = self.context();
        let locations = (self.definitions().into_iter())
            .flat_map(|function| std::iter::once(function).chain(function.instructions()))
            .flat_map(|value| std::iter::successors(value.location(), |it| it.inlined_at()));
        let (mut first_unit, mut seen) = (None, std::collections::HashSet::new());
        for location in locations.filter(|it| seen.insert(it.scope())) {
            let Some(subprogram) = location.subprogram(context) else { continue };
            let Some(unit) = subprogram.operands(context)[SUBPROGRAM_UNIT] else { continue };
            let (node, unit) = (
                llvm!(LLVMMetadataAsValue(context.raw, subprogram.raw)),
                first_unit.get_or_insert(unit),
            );
            llvm!(LLVMReplaceMDNodeOperandWith(node, SUBPROGRAM_UNIT as u32, unit.raw));
        }
    }
}

impl<'ctx> Value<'ctx> {
    /// For an integer, or for metadata that stands as an operand.
    pub fn as_metadata(self) -> Metadata<'ctx> {
        Metadata::new(llvm!(LLVMValueAsMetadata(self.checked(Self::is_lasting_metadata))))
    }

    /// Metadata for any other value would be deleted with it, and no handle would know.
    fn is_lasting_metadata(self) -> bool {
        !llvm!(LLVMIsAConstantInt(self.raw)).is_null()
            || llvm!(LLVMGetValueKind(self.raw))
                == llvm_sys::LLVMValueKind::LLVMMetadataAsValueValueKind
                && llvm!(LLVMIsAValueAsMetadata(self.raw)).is_null()
    }

    fn metadata_kind(self, kind: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.raw_context(), kind.as_ptr().cast(), kind.len() as u32))
    }

    /// An instruction's metadata of a kind such as `llvm.loop`.
    pub fn metadata(self, kind: &str) -> Option<Metadata<'ctx>> {
        let node = llvm!(LLVMGetMetadata(self.instruction(), self.metadata_kind(kind)));
        Value::optional(node).map(Value::as_metadata)
    }

    /// Sets or removes a node on an instruction, a function or a variable.
    pub fn set_metadata(self, kind: &str, node: Option<Metadata<'ctx>>) {
        let kind = self.metadata_kind(kind);
        if self.is_function() || self.is_variable() {
            match node {
                Some(node) => llvm!(LLVMGlobalSetMetadata(self.raw, kind, node.raw)),
                None => llvm!(LLVMGlobalEraseMetadata(self.raw, kind)),
            }
        } else {
            let as_value =
                |node: Metadata| llvm!(LLVMMetadataAsValue(self.raw_context(), node.raw));
            let node = node.map_or(std::ptr::null_mut(), as_value);
            llvm!(LLVMSetMetadata(self.instruction(), kind, node));
        }
    }

    /// The location of an instruction, or the first line of a function.
    pub fn location(self) -> Option<Location<'ctx>> {
        if self.is_function() {
            let subprogram = self.subprogram()?.raw;
            let line = llvm!(LLVMDISubprogramGetLine(subprogram));
            return Some(Location::new(self.raw_context(), (line, 0), subprogram, None));
        }
        Metadata::optional(llvm!(LLVMInstructionGetDebugLoc(self.instruction()))).map(Location)
    }

    pub fn set_location(self, location: Option<Location<'ctx>>) {
        let raw = location.map_or(std::ptr::null_mut(), |location| location.0.raw);
        llvm!(LLVMInstructionSetDebugLoc(self.instruction(), raw));
    }

    /// A line and column of this function's own file, if it has debug information.
    pub fn location_at(self, line: u32, column: u32) -> Option<Location<'ctx>> {
        Some(Location::new(self.raw_context(), (line, column), self.subprogram()?.raw, None))
    }

    pub fn subprogram(self) -> Option<Metadata<'ctx>> {
        Metadata::optional(llvm!(LLVMGetSubprogram(self.raw_function())))
    }

    pub(crate) fn set_subprogram(self, subprogram: Option<Metadata<'ctx>>) {
        self.set_metadata("dbg", subprogram);
    }

    /// Gives this function a subprogram of its own, with the name, file and line of that of `source`.
    pub fn copy_subprogram(self, source: Self) {
        let Some(original) = source.subprogram() else { return };
        let context = self.raw_context();
        let operands = original.operands_in(context);
        let raw_operand = |index: usize| operands[index].map_or(std::ptr::null_mut(), |it| it.raw);
        let name = operands[SUBPROGRAM_NAME].map(|name| name.text_in(context)).unwrap_or_default();
        let file = llvm!(LLVMDIScopeGetFile(original.raw));
        let line = llvm!(LLVMDISubprogramGetLine(original.raw));
        let builder = llvm!(LLVMCreateDIBuilder(LLVMGetGlobalParent(self.raw_function())));
        let copy = llvm!(LLVMDIBuilderCreateFunction(
            builder,
            file,
            name.as_ptr().cast(),
            name.len(),
            c"".as_ptr(),
            0,
            file,
            line,
            raw_operand(SUBPROGRAM_TYPE),
            1,
            1,
            line,
            LLVMDIFlagZero,
            1,
        ));
        let (node, unit) =
            (llvm!(LLVMMetadataAsValue(context, copy)), raw_operand(SUBPROGRAM_UNIT));
        llvm!(LLVMReplaceMDNodeOperandWith(node, SUBPROGRAM_UNIT as u32, unit));
        llvm!(LLVMDIBuilderFinalizeSubprogram(builder, copy));
        llvm!(LLVMDisposeDIBuilder(builder));
        self.set_subprogram(Some(Metadata::new(copy)));
    }

    /// Makes the locations of an instruction that was copied into `function` valid there. `loops` maps
    /// the ids of the loops seen so far to their new ones.
    pub(crate) fn rescope_locations(
        self,
        function: Self,
        loops: &mut HashMap<Metadata<'ctx>, Metadata<'ctx>>,
    ) {
        let context = self.raw_context();
        if let (Some(location), Some(call)) = (self.location(), function.location()) {
            self.set_location(Some(location.inlined_into(context, call)));
        }
        if let Some(id) = self.is_terminator().then(|| self.metadata("llvm.loop")).flatten() {
            let new_id = *loops.entry(id).or_insert_with(|| {
                let properties = id.operands_in(context).into_iter().skip(1).flatten();
                let kept: Vec<_> = properties.filter(|item| !item.is_location()).collect();
                Metadata::self_referring(context, &kept)
            });
            self.set_metadata("llvm.loop", Some(new_id));
        }
    }
}
