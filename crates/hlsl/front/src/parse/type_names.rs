//! Paths, type names, and the definitions of structs and enumerations.

use super::Parser;
use super::lookahead::{NameKind, modifier};
use crate::ast::*;
use crate::predeclared::Predeclared;
use crate::report::{Result, fail, unsupported};

impl<'a> Parser<'a, '_> {
    /// A path of one name.
    pub(super) fn simple_path(&self, name: Name<'a>) -> Path<'a> {
        Path {
            global: false,
            qualifiers: &[],
            last: Segment { name, arguments: None },
            span: name.span,
            row_major: self.peek().row_major,
        }
    }

    /// path: '::'? segment ('::' segment)*
    pub(super) fn path(&mut self) -> Result<Path<'a>> {
        let first = *self.peek();
        let global = self.eat("::");
        let mut qualifiers = Vec::new();
        let mut last = self.segment()?;
        while self.eat("::") {
            qualifiers.push(std::mem::replace(&mut last, self.segment()?));
        }
        let (qualifiers, span) = (self.keep_all(&qualifiers), self.span_from(first.span));
        Ok(Path { global, qualifiers, last, span, row_major: first.row_major })
    }

    /// segment: 'template'? name ('<' template-argument,* '>')? | 'operator' operator
    fn segment(&mut self) -> Result<Segment<'a>> {
        self.eat("template");
        if self.is("operator") {
            return Ok(Segment { name: self.operator_name()?, arguments: None });
        }
        let has_arguments = self.has_arguments(self.position);
        let name = self.name()?;
        let arguments = has_arguments.then(|| self.list(["<", ">"], Self::template_argument));
        Ok(Segment { name, arguments: arguments.transpose()? })
    }

    fn operator_name(&mut self) -> Result<Name<'a>> {
        let keyword = self.advance().span;
        self.needs_version(2021, keyword, "overloaded operators")?;
        let symbol = match self.advance().text {
            "(" => self.expect(")").map(|()| "()")?,
            "[" => self.expect("]").map(|()| "[]")?,
            text if BinaryOperator::parse(text).is_some() || matches!(text, "!" | "~") => text,
            text => return fail(keyword, format!("`operator{text}` cannot be overloaded in HLSL")),
        };
        let text = self.arena.alloc_str(&format!("operator{symbol}"));
        Ok(Name { text, span: self.span_from(keyword), position: self.position })
    }

    /// template-argument: type-name | conditional
    pub(super) fn template_argument(&mut self) -> Result<TemplateArgument<'a>> {
        Ok(if self.starts_type_at(self.position) {
            let ty = self.type_name()?;
            TemplateArgument::Type(self.keep(ty))
        } else {
            let value = self.conditional()?;
            TemplateArgument::Value(self.keep(value))
        })
    }

    /// type-name: specifiers dimensions
    pub(super) fn type_name(&mut self) -> Result<TypeName<'a>> {
        let ty = self.specifiers()?;
        Ok(TypeName { dimensions: self.dimensions()?, span: self.span_from(ty.span), ..ty })
    }

    /// dimensions: ('[' expression? ']')*
    pub(super) fn dimensions(&mut self) -> Result<Dimensions<'a>> {
        let mut sizes = Vec::new();
        while self.is("[") && self.ahead(1).text != "[" {
            sizes.push(match self.ahead(1).text {
                "]" => self.list(["[", "]"], Self::expression).map(|_| None)?,
                _ => Some(self.enclosed(["[", "]"])?),
            });
        }
        Ok(self.keep_all(&sizes))
    }

    fn modifiers(&mut self) -> Modifiers {
        let mut modifiers = Modifiers::empty();
        while self.is_modifier_at(self.position) {
            modifiers |= modifier(self.advance().text).unwrap_or_default();
        }
        modifiers
    }

    /// specifiers: modifier* (path | struct | enum | 'auto') modifier*
    pub(super) fn specifiers(&mut self) -> Result<TypeName<'a>> {
        let start = self.peek().span;
        let mut modifiers = self.modifiers();
        let next = *self.peek();
        let base = match next.text {
            "struct" | "class" => self.structure()?,
            "enum" => self.enumeration()?,
            "auto" => self.word().map(|_| BaseType::Auto)?,
            "__decltype" => {
                self.advance();
                self.enclosed(["(", ")"]).map(|operand| BaseType::TypeOf(self.keep(operand)))?
            }
            "interface" => return unsupported(next.span, "interface", "Direct3D 11 interfaces"),
            "union" => return fail(next.span, "HLSL has no unions"),
            name if modifiers.contains(Modifiers::UNSIGNED)
                && !matches!(Predeclared::named(name), Some(Predeclared::Numeric(_))) =>
            {
                BaseType::Named(self.simple_path(Name::made_up("int", start)))
            }
            "typename" => self.word().and_then(|_| self.path()).map(BaseType::Named)?,
            _ if self.at_name() || self.is("::") => BaseType::Named(self.path()?),
            _ => return self.expected("a type"),
        };
        modifiers |= self.modifiers();
        if matches!(self.peek().text, "*" | "&" | "&&") {
            return fail(self.peek().span, "HLSL has no pointers or references; use `inout`");
        }
        Ok(TypeName { modifiers, base, dimensions: &[], span: self.span_from(start) })
    }

    /// struct: ('struct' | 'class') attributes segment? (':' path,+)? ('{' declaration* '}')?
    fn structure(&mut self) -> Result<BaseType<'a>> {
        let mut span = self.advance().span;
        let attributes = self.attributes()?;
        let mut name = None;
        if self.at_name() {
            // `struct S name` also declares an `S` that is not known yet.
            if self.ahead(1).is_word()
                && self.ahead(1).text != "final"
                && self.names_type(self.position)
            {
                return self.path().map(BaseType::Named);
            }
            span = self.peek().span;
            self.declare(self.peek().text, NameKind::Type);
            name = Some(self.segment()?);
            self.eat("final");
        }
        self.declares_template = false;
        let mut bases = Vec::new();
        while self.eat(if bases.is_empty() { ":" } else { "," }) {
            self.eat("public");
            bases.push(self.path()?);
        }
        let has_body = self.is("{") || name.is_none() || !bases.is_empty();
        let members = has_body.then(|| self.braced(Self::declaration)).transpose()?;
        Ok(BaseType::Struct(self.keep(Struct {
            attributes,
            name,
            bases: self.keep_all(&bases),
            members,
            span,
        })))
    }

    /// enum: 'enum' 'class'? name? (':' specifiers)? '{' (name ('=' conditional)?),* '}'
    fn enumeration(&mut self) -> Result<BaseType<'a>> {
        let keyword = self.advance().span;
        self.needs_version(2017, keyword, "enumerations")?;
        let scoped = self.eat("class") || self.eat("struct");
        if self.at_name() && self.ahead(1).is_word() {
            return self.path().map(BaseType::Named);
        }
        let name = self.at_name().then(|| self.name()).transpose()?;
        if let Some(name) = name {
            self.declare(name.text, NameKind::Type);
        }
        let underlying = self.eat(":").then(|| self.nested(Self::specifiers)).transpose()?;
        let enumerators = self.list(["{", "}"], |parser| {
            let name = parser.name()?;
            if !scoped {
                parser.declare_in_scope_only(name.text, NameKind::Value);
            }
            Ok((name, parser.eat("=").then(|| parser.conditional()).transpose()?))
        })?;
        Ok(BaseType::Enum(self.keep(Enum { name, scoped, underlying, enumerators })))
    }
}
