//! Decides between declarations, casts, templates and expressions by looking at later tokens.
//!
//! For that the parser remembers which names are types and templates. What a name really means is
//! the checker's business.

use super::Parser;
use crate::ast::Modifiers;
use crate::predeclared::Predeclared;
use crate::token::TokenKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Type,
    TypeTemplate,
    /// A function or variable template.
    ValueTemplate,
    Value,
}

pub fn is_keyword(text: &str) -> bool {
    matches!(
        text,
        "auto"
            | "break"
            | "case"
            | "cbuffer"
            | "class"
            | "column_major"
            | "const"
            | "continue"
            | "default"
            | "discard"
            | "do"
            | "else"
            | "enum"
            | "extern"
            | "false"
            | "for"
            | "goto"
            | "groupshared"
            | "if"
            | "in"
            | "inline"
            | "inout"
            | "interface"
            | "namespace"
            | "nointerpolation"
            | "operator"
            | "out"
            | "packoffset"
            | "register"
            | "return"
            | "row_major"
            | "sizeof"
            | "static"
            | "struct"
            | "switch"
            | "tbuffer"
            | "template"
            | "this"
            | "true"
            | "typedef"
            | "typename"
            | "uniform"
            | "union"
            | "unsigned"
            | "using"
            | "volatile"
            | "while"
    )
}

impl<'a> Parser<'a, '_> {
    pub(super) fn declare(&mut self, name: &'a str, kind: NameKind) {
        // A template's own name belongs to the scope around that of its parameters.
        let is_template = std::mem::take(&mut self.declares_template);
        let kind = match kind {
            NameKind::Type if is_template => NameKind::TypeTemplate,
            NameKind::Value if is_template => NameKind::ValueTemplate,
            _ => kind,
        };
        let scope = self.scopes.len() - 1 - usize::from(is_template);
        self.scopes[scope].insert(name, kind);
        if kind != NameKind::Value && self.members.get(name) != Some(&NameKind::TypeTemplate) {
            self.members.insert(name, kind);
        }
    }

    pub(super) fn declare_in_scope_only(&mut self, name: &'a str, kind: NameKind) {
        self.scopes.last_mut().expect("the file's scope stays open").insert(name, kind);
    }

    fn kind_at(&self, index: usize) -> Option<NameKind> {
        let name = self.token(index).text;
        let before = |distance| index.checked_sub(distance).map_or("", |at| self.token(at).text);
        match (before(2), before(1)) {
            ("::" | ".", "template") => return Some(NameKind::ValueTemplate),
            ("vk", "::") if name.starts_with("RawBuffer") || name.ends_with("_pointer_cast") => {
                return Some(NameKind::ValueTemplate);
            }
            ("vk", "::") if Predeclared::vulkan_constant(name).is_some() => {
                return Some(NameKind::Value);
            }
            // A header may declare more in this namespace.
            ("vk", "::")
                if !self.members.contains_key(name) && self.token(index + 1).text == "<" =>
            {
                return Some(NameKind::TypeTemplate);
            }
            ("vk", "::") if Predeclared::in_vulkan(name).is_some() => {
                return Some(NameKind::TypeTemplate);
            }
            (_, "." | "::") if matches!(name, "Load" | "Store") => {
                return Some(NameKind::ValueTemplate);
            }
            (_, "." | "::") => {}
            _ => {
                if let Some(kind) = self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
                    return Some(*kind);
                }
            }
        }
        self.members.get(name).copied().or_else(|| {
            let is_template = Predeclared::named(name)?.is_template();
            Some(if is_template { NameKind::TypeTemplate } else { NameKind::Type })
        })
    }

    pub(super) fn names_type(&self, index: usize) -> bool {
        matches!(self.kind_at(index), Some(NameKind::Type | NameKind::TypeTemplate))
    }

    /// Whether the name at `index` is followed by template arguments.
    pub(super) fn has_arguments(&self, index: usize) -> bool {
        if self.token(index + 1).text != "<" {
            return false;
        }
        let is_member = index > 0 && self.token(index - 1).text == ".";
        match self.kind_at(index) {
            Some(NameKind::TypeTemplate) if !is_member => true,
            Some(NameKind::ValueTemplate) => self
                .past_arguments(index + 1)
                .is_some_and(|end| !is_member || self.token(end).text == "("),
            // No comparison has a type on its right, so this is a template that comes later.
            _ => self.names_type(index + 2) && matches!(self.token(index + 3).text, ">" | ","),
        }
    }

    /// The index after the `>` that matches the `<` at `open`.
    fn past_arguments(&self, open: usize) -> Option<usize> {
        const FURTHEST: usize = 1024;
        let (mut angles, mut brackets) = (1, 0usize);
        for index in open + 1..open + FURTHEST {
            match self.token(index).text {
                "(" | "[" => brackets += 1,
                ")" | "]" => brackets = brackets.checked_sub(1)?,
                ";" | "{" | "}" | "" => return None,
                _ if brackets > 0 => {}
                "<" if self.kind_at(index - 1).is_some_and(|kind| kind != NameKind::Value) => {
                    angles += 1;
                }
                ">" => angles -= 1,
                ">>" => angles -= 2,
                _ => {}
            }
            if angles <= 0 {
                // Half of the last `>>` may belong to an enclosing list.
                return Some(if angles < 0 { index } else { index + 1 });
            }
        }
        None
    }

    /// For a path at `index`, the index of its last name and the index after it.
    fn scan_path(&self, mut index: usize) -> Option<(usize, usize)> {
        index += usize::from(self.token(index).text == "::");
        loop {
            let token = self.token(index);
            if !token.is_word() || is_keyword(token.text) {
                return None;
            }
            let end =
                if self.has_arguments(index) { self.past_arguments(index + 1)? } else { index + 1 };
            if self.token(end).text != "::" {
                return Some((index, end));
            }
            index = end + 1 + usize::from(self.token(end + 1).text == "template");
        }
    }

    /// Whether the word at `index` is a modifier. Some, like `sample`, are also usable as names.
    pub(super) fn is_modifier_at(&self, index: usize) -> bool {
        let text = self.token(index).text;
        modifier(text).is_some() && (is_keyword(text) || self.token(index + 1).is_word())
    }

    fn has_type_keyword_at(&self, index: usize) -> bool {
        self.is_modifier_at(index)
            || matches!(
                self.token(index).text,
                "struct" | "class" | "enum" | "typename" | "auto" | "__decltype"
            )
    }

    pub(super) fn starts_declaration(&self) -> bool {
        matches!(self.peek().text, "typedef" | "using" | "template" | "union")
            || matches!(self.peek().text, "static_assert" | "_Static_assert")
            || self.has_type_keyword_at(self.position)
            || self.scan_path(self.position).is_some_and(|(last, end)| match self.token(end) {
                next if next.is_word() => {
                    !is_keyword(next.text) || self.is_modifier_at(end) || self.names_type(last)
                }
                next => matches!(next.text, "*" | "&") && self.names_type(last),
            })
    }

    /// Whether a type, and not a constructor call or another expression, starts at `index`.
    pub(super) fn starts_type_at(&self, index: usize) -> bool {
        if self.token(index).text == "unsigned" && self.token(index + 2).text == "(" {
            return false;
        }
        self.has_type_keyword_at(index)
            || self.scan_path(index).is_some_and(|(last, end)| {
                self.names_type(last)
                    && matches!(self.token(end).text, ")" | "[" | "," | ">" | ">>" | "const")
            })
    }

    /// Whether the next `(` opens a cast. An unknown name counts if an operand follows.
    pub(super) fn starts_cast(&self) -> bool {
        self.starts_type_at(self.position + 1)
            || self.scan_path(self.position + 1).is_some_and(|(last, end)| {
                self.kind_at(last).is_none()
                    && self.token(end).text == ")"
                    && matches!(self.token(end + 1).kind, TokenKind::Word | TokenKind::Number)
            })
    }
}

pub fn modifier(word: &str) -> Option<Modifiers> {
    Some(match word {
        "const" | "constexpr" => Modifiers::CONST,
        "static" => Modifiers::STATIC,
        "groupshared" => Modifiers::GROUPSHARED,
        "uniform" => Modifiers::UNIFORM,
        "precise" => Modifiers::PRECISE,
        "in" => Modifiers::IN,
        "out" => Modifiers::OUT,
        "inout" => Modifiers::IN | Modifiers::OUT,
        "row_major" => Modifiers::ROW_MAJOR,
        "column_major" => Modifiers::COLUMN_MAJOR,
        "globallycoherent" => Modifiers::GLOBALLY_COHERENT,
        "unorm" => Modifiers::UNORM,
        "snorm" => Modifiers::SNORM,
        "unsigned" => Modifiers::UNSIGNED,
        "nointerpolation" => Modifiers::NO_INTERPOLATION,
        "noperspective" => Modifiers::NO_PERSPECTIVE,
        "linear" => Modifiers::LINEAR,
        "centroid" => Modifiers::CENTROID,
        "sample" => Modifiers::SAMPLE,
        "point" => Modifiers::POINT,
        "line" => Modifiers::LINE,
        "triangle" => Modifiers::TRIANGLE,
        "lineadj" => Modifiers::LINE_ADJACENCY,
        "triangleadj" => Modifiers::TRIANGLE_ADJACENCY,
        "vertices" => Modifiers::VERTICES,
        "indices" => Modifiers::INDICES,
        "primitives" => Modifiers::PRIMITIVES,
        "payload" => Modifiers::PAYLOAD,
        "export" => Modifiers::EXPORT,
        "inline" | "extern" | "volatile" | "shared" | "center" => Modifiers::empty(),
        _ => return None,
    })
}
