//! The module's top level: what is kept, what is added, and what the declarative directives say.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::io;
use std::path::Path;

use warpline_abi::check::Hook;
use warpline_abi::markers::{Declaration, LOCK_PREFIX, Marker};
use warpline_abi::offload::requirements;

use super::builder::Callee;
use super::map_info::MapInfo;
use super::{Translated, Translator};
use crate::mlir::types::{self, POINTER};
use crate::mlir::{self, Module, Operation, Region, Text, Value, text};
use crate::{Job, module_files, shapes};

const DECLARE_TARGET: &str = "omp.declare_target";

/// Flang marks no variable as `threadprivate`, so the file that defines one cannot make it
/// thread-local. libomp keeps the copies, as it does for Flang's own code.
const THREAD_COPY: Callee = Callee {
    name: "__kmpc_threadprivate_cached",
    signature: ("void *", "void *place, int thread, void *variable, long size, void ***cache"),
};
const THREAD: Callee =
    Callee { name: "__kmpc_global_thread_num", signature: ("int", "void *place") };

#[derive(Default)]
pub struct Symbols {
    /// The text of the new module's body.
    pub definitions: String,
    aliases: String,
    taken: HashSet<String>,
    strings: HashMap<String, String>,
    /// The type of each global variable.
    variables: BTreeMap<String, String>,
    /// Those that another file defines.
    external: HashSet<String>,
    /// The arrays that this file defines, and gives no initial value.
    undefined: HashSet<String>,
    declared: Vec<(Declaration, String)>,
    /// The functions that map an element, by their mapper or type and the name of the whole.
    pub mappers: HashMap<(String, String), String>,
    count: u32,
}

impl Symbols {
    pub fn of(module: &Module) -> Self {
        let mut symbols = Symbols::default();
        for definition in &module.definitions {
            let Some(name) = Module::property(definition, "sym_name").map(text::unquoted) else {
                continue;
            };
            if definition.starts_with("  \"llvm.mlir.global\"") {
                let ty = Module::property(definition, "global_type").unwrap_or_default();
                symbols.variables.insert(name.clone(), ty.to_owned());
                let has_value = definition.lines().nth(2).is_some()
                    || Module::property(definition, "value").is_some();
                symbols.external.extend((!has_value).then(|| name.clone()));
                let body: Vec<_> = definition.lines().skip(1).take(3).collect();
                if let [value, end, _] = body[..]
                    && value.contains("\"llvm.mlir.zero\"")
                    && end.contains("\"llvm.return\"")
                    && types::array(ty).is_some()
                {
                    symbols.undefined.insert(name.clone());
                }
            }
            symbols.taken.insert(name);
        }
        symbols
    }

    /// A number that no other call gives.
    pub fn number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    /// No Fortran name has a dot.
    pub fn fresh(&mut self, stem: &str) -> String {
        format!("{stem}.{}", self.number())
    }

    /// An alias for a new, distinct attribute.
    pub fn distinct(&mut self, kind: &str, entries: &str) -> String {
        // Flang numbers its own from 0.
        let id = u32::MAX - self.number();
        let _ = writeln!(self.aliases, "#warpline{id} = {kind}<id = distinct[{id}]<>, {entries}>");
        format!("#warpline{id}")
    }

    fn add(&mut self, kind: &str, name: &str, properties: &str) {
        if self.taken.insert(name.to_owned()) {
            let name = text::quoted(name);
            let _ = writeln!(
                self.definitions,
                "\"llvm.{kind}\"() <{{{properties}, sym_name = {name}}}> ({{}}) : () -> ()"
            );
        }
    }

    pub fn declare(&mut self, function: &str, ty: &str) {
        self.add("func", function, &format!("function_type = {ty}, no_unwind"));
    }

    pub fn string(&mut self, string: &str) -> String {
        if let Some(symbol) = self.strings.get(string) {
            return symbol.clone();
        }
        let symbol = self.fresh(".str");
        let properties = format!(
            "constant, global_type = {}, linkage = #llvm.linkage<private>, unnamed_addr = 2 : i64, value = {}",
            types::array_of(string.len() as u64 + 1, types::BYTE),
            text::quoted(&format!("{string}\0"))
        );
        self.add("mlir.global", &symbol, &properties);
        self.strings.insert(string.to_owned(), symbol.clone());
        symbol
    }

    /// Zeroed words that all the files of a program share.
    fn add_shared(&mut self, name: &str, words: u64) {
        let properties = format!(
            "global_type = !llvm.array<{words} x i64>, linkage = #llvm.linkage<weak>, \
             value = dense<0> : tensor<{words}xi64>"
        );
        self.add("mlir.global", name, &properties);
    }

    /// `tco` gives each function that may be merged its comdat, even if it has one.
    fn without_comdats_of_functions(&self, definition: &str) -> String {
        if definition.starts_with("  \"llvm.comdat\"") {
            let is_for_function = |line: &&str| {
                let name =
                    Module::property(line, "sym_name").filter(|_| line.contains("_selector\""));
                name.is_some_and(|name| !self.has_variable(&text::unquoted(name)))
            };
            let kept: Vec<_> = definition.lines().filter(|line| !is_for_function(line)).collect();
            // Its region must keep its block.
            return format!("{}\n^bb0:\n{}", kept[0], kept[1..].join("\n"));
        }
        match Module::property(definition, "comdat")
            .filter(|_| definition.starts_with("  \"llvm.func\""))
        {
            Some(comdat) => definition.replacen(&format!("comdat = {comdat}, "), "", 1),
            None => definition.to_owned(),
        }
    }

    /// The saved variables of a `declare target` procedure are `declare target` too.
    fn declare_saved_variables(&mut self, procedure: &str) {
        let Some((scope, name)) = procedure.rsplit_once('P') else { return };
        let prefix = format!("{scope}F{name}");
        let is_saved = |it: &&String| scope_of(it).is_some_and(|it| without_block(it) == prefix);
        let saved = self.variables.keys().filter(is_saved);
        self.declared.extend(saved.map(|variable| (Declaration::Resident, variable.clone())));
    }

    /// So are those of a `block` in a target region. Flang maps those of one around it.
    pub fn declare_saved_in_blocks(&mut self, region: &Region) {
        let named =
            mlir::all_operations(region).into_iter().filter_map(|it| it.string("global_name"));
        for symbol in named.filter(|it| scope_of(it).is_some_and(|it| without_block(it) != it)) {
            if self.has_variable(&symbol) && !self.is_on_device(&symbol) {
                self.declared.push((Declaration::Resident, symbol));
            }
        }
    }

    /// Takes the declarations of the modules that are used, and leaves those of the file's own.
    pub fn exchange_declarations(&mut self, job: &Job) -> io::Result<()> {
        let kind = |name: &String| self.declared.iter().find(|it| it.1 == *name).map(|it| it.0);
        let defined = self.variables.keys().filter(|it| !self.external.contains(*it));
        module_files::write(job, defined.map(|it| (it.as_str(), kind(it))))?;
        let used: BTreeSet<_> =
            self.external.iter().filter_map(|it| module_files::module_of(it)).collect();
        let declared = used.into_iter().flat_map(|module| module_files::read(job, module));
        self.declared.extend(declared.filter(|it| self.external.contains(&it.1)));
        Ok(())
    }

    /// The name of a global that is one of the user's variables, and its type unless that is a descriptor's.
    pub fn variable(&self, symbol: &str) -> Option<(String, Option<Text>)> {
        let (ty, name) = (self.variables.get(symbol)?, symbol.rsplit_once('E')?.1);
        let ty = types::descriptor::rank(ty).is_none().then(|| types::qualified(ty).into());
        name.starts_with(char::is_lowercase).then(|| (name.to_owned(), ty))
    }

    /// Whether the source has that name for any global.
    pub fn is_name_of_variable(&self, name: &str) -> bool {
        self.variables.keys().any(|it| it.rsplit_once('E').is_some_and(|it| it.1 == name))
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// Whether a device has storage of its own for a global.
    pub fn is_on_device(&self, variable: &str) -> bool {
        self.declared.iter().any(|(kind, name)| *kind != Declaration::HostOnly && name == variable)
    }
}

/// What comes before the name in the symbol of a user's variable.
fn scope_of(symbol: &str) -> Option<&str> {
    symbol.rsplit_once('E').filter(|it| it.1.starts_with(char::is_lowercase)).map(|it| it.0)
}

fn without_block(scope: &str) -> &str {
    scope.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix('B').unwrap_or(scope)
}

fn without_openmp(attributes: &str) -> String {
    text::items(attributes).filter(|it| !it.starts_with("omp.")).collect::<Vec<_>>().join(", ")
}

impl Translator<'_> {
    /// Passes on a definition that has no `omp` operation.
    pub(super) fn keep(&mut self, definition: &str) {
        let definition = &self.symbols.without_comdats_of_functions(definition);
        let (body, last) = definition.split_at(definition.rfind("}) ").map_or(0, |at| at + 3));
        match text::enclosed(last).filter(|_| last.contains(DECLARE_TARGET)) {
            Some((attributes, rest)) => {
                let name = Module::property(definition, "sym_name").unwrap_or_default();
                let attributes = self.note_declare_target(&Operation {
                    properties: format!("sym_name = {name}").into(),
                    attributes: attributes.into(),
                    ..Operation::default()
                });
                let _ = writeln!(self.symbols.definitions, "{body}{{{attributes}}}{rest}");
            }
            None => self.symbols.definitions.extend([definition, "\n"]),
        }
    }

    /// Gives the definition's other attributes.
    pub(super) fn note_declare_target(&mut self, definition: &Operation) -> String {
        let name = definition.string("sym_name").unwrap_or_default();
        if let Some(clauses) = definition.attribute(DECLARE_TARGET) {
            // Any function with a body can run on a device.
            let kind = match self.symbols.variables.contains_key(&name) {
                true if clauses.contains("(host)") => Some(Declaration::HostOnly),
                true if clauses.contains("(link)") => Some(Declaration::Link),
                true => Some(Declaration::Resident),
                false => None,
            };
            if kind.is_none() {
                let scoped = definition.attribute("fir.internal_name").map(text::unquoted);
                self.symbols.declare_saved_variables(scoped.as_ref().unwrap_or(&name));
            }
            self.symbols.declared.extend(kind.map(|kind| (kind, name)));
        }
        without_openmp(&definition.attributes)
    }

    /// In a checked build, tells the runtime the derived type of a variable that is about to be mapped.
    pub(super) fn report_type(&mut self, info: &MapInfo) {
        let ty = types::element(info.data().map_or(&info.ty, |data| &data.ty));
        if let Some(derived) = types::name(ty).filter(|_| self.shapes.is_some()) {
            let root = info.name.split(['%', '(']).next().unwrap_or_default();
            let operands =
                [root, &shapes::of_type(&self.variables, derived)].map(|it| self.string(it));
            self.call(Hook::Type, &operands);
        }
    }

    pub(super) fn lock(&mut self, name: &str) -> Value {
        let symbol = format!("{LOCK_PREFIX}{name}");
        self.symbols.add_shared(&symbol, 4);
        self.address_of(&symbol)
    }

    pub(super) fn thread_private(&mut self, operation: &Operation) -> Translated {
        let variable = operation.operands[0];
        let symbol = self.as_symbol(variable).ok_or_else(|| self.unexpected("`threadprivate`"))?;
        let size = self.bytes(types::size(&self.symbols.variables[&symbol]));
        // Only a global that is shared by name may have its cache shared so.
        let is_local = symbol.starts_with("_QF");
        let cache = format!("{symbol}.cache");
        if is_local {
            let properties =
                "global_type = i64, linkage = #llvm.linkage<internal>, value = 0 : i64";
            self.symbols.add("mlir.global", &cache, properties);
        }
        self.symbols.add_shared(&cache, 1);
        let (cache, nowhere) = (self.address_of(&cache), self.null());
        let thread = self.ask(THREAD, &[nowhere]);
        let copy = self.ask(THREAD_COPY, &[nowhere, thread, variable, size, cache]);
        self.alias(operation.results[0], copy);
        Ok(())
    }

    fn write_declarations(&mut self) -> Translated {
        for (kind, symbol) in std::mem::take(&mut self.symbols.declared) {
            let is_undefined =
                kind == Declaration::Resident && self.symbols.undefined.contains(&symbol);
            let shape = self.shapes.as_ref().and_then(|it| it.of_global(&self.variables, &symbol));
            let detail = match shape {
                Some(shape) => self.string(&shape),
                None => self.null(),
            };
            for kind in [kind].into_iter().chain(is_undefined.then_some(Declaration::Undefined)) {
                let operands = [self.int(kind as u32), self.address_of(&symbol), detail];
                self.call(Marker::Declare, &operands);
            }
        }
        let clauses = text::entry(self.module.attributes, "omp.requires").unwrap_or_default();
        let required = [
            ("unified_shared_memory", requirements::UNIFIED_SHARED_MEMORY),
            ("unified_address", requirements::UNIFIED_ADDRESS),
        ];
        let required = required.iter().filter(|it| clauses.contains(it.0)).map(|it| it.1).sum();
        if required != 0 {
            let required = self.int(required);
            let detail = self.compute("inttoptr", &[required], "", POINTER);
            let operands = [self.int(Declaration::Requires as u32), self.null(), detail];
            self.call(Marker::Declare, &operands);
        }
        Ok(())
    }

    pub(super) fn into_text(mut self, source: &Path) -> String {
        (self.owner, self.location) = Default::default();
        self.function = self.new_function();
        let holder = self.new_helper("declarations");
        let _ = self.outline_alone(&holder, &[], Self::write_declarations);
        let Module { alias_lines, attributes, ending, resources, .. } = self.module;
        format!(
            "{}\n{}\"builtin.module\"() <{{sym_name = {}}}> ({{\n{}}}) {{{}}}{ending}\n{resources}",
            alias_lines.join("\n"),
            self.symbols.aliases,
            text::quoted(&source.display().to_string()),
            self.symbols.definitions,
            without_openmp(attributes),
        )
    }
}
