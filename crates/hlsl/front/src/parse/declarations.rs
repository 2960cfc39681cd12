//! Declarations, in files, namespaces, structs and blocks alike.

use super::Parser;
use super::lookahead::NameKind;
use crate::ast::*;
use crate::report::{Result, fail};
use crate::token::TokenKind;

impl<'a> Parser<'a, '_> {
    /// declaration: attributes
    ///     (namespace | cbuffer | template | typedef | using | static-assert | variables | function)
    pub(super) fn declaration(&mut self) -> Result<Declaration<'a>> {
        let attributes = self.attributes()?;
        self.declaration_after(attributes)
    }

    pub(super) fn declaration_after(
        &mut self,
        attributes: &'a [Attribute<'a>],
    ) -> Result<Declaration<'a>> {
        let first = *self.peek();
        match first.text {
            "namespace" => self.word().and_then(|_| self.namespace()),
            "cbuffer" | "tbuffer" => self.constant_block(attributes),
            "template" => self.nested(|parser| parser.scoped(Self::template)),
            "using" => self.using(),
            "static_assert" | "_Static_assert" => self.static_assert(),
            "operator" => self.conversion(attributes),
            "typedef" => {
                self.advance();
                let ty = self.specifiers()?;
                let name = self.path()?;
                self.variables(attributes, ty, name, NameKind::Type).map(Declaration::Aliases)
            }
            "public" | "private" | "protected" if self.ahead(1).text == ":" => {
                fail(first.span, "HLSL has no access specifiers")
            }
            "technique" | "technique10" | "technique11" if self.ahead(2).text == "{" => {
                self.position += 2;
                self.skip_effect_syntax("}")?;
                Ok(Declaration::Namespace(None, &[]))
            }
            _ => self.variables_or_function(attributes),
        }
    }

    /// namespace: 'namespace' (name ('::' name)*)? '{' declaration* '}'
    fn namespace(&mut self) -> Result<Declaration<'a>> {
        let name = self.at_name().then(|| self.name()).transpose()?;
        let members = match name.is_some() && self.eat("::") {
            true => self.nested(Self::namespace).map(|inner| self.keep_all(&[inner]))?,
            false => self.braced(Self::declaration)?,
        };
        Ok(Declaration::Namespace(name, members))
    }

    /// cbuffer: ('cbuffer' | 'tbuffer') name annotations '{' declaration* '}'
    fn constant_block(&mut self, attributes: &'a [Attribute<'a>]) -> Result<Declaration<'a>> {
        let is_texture_buffer = self.advance().text == "tbuffer";
        let name = self.name()?;
        let registers = self.annotations()?.registers;
        let members = self.braced(Self::declaration)?;
        for member in members {
            if let Declaration::Variables(variables) = member {
                for declarator in variables.declarators {
                    self.declare_in_scope_only(declarator.name.last.name.text, NameKind::Value);
                }
            }
        }
        let block = ConstantBlock { attributes, name, is_texture_buffer, registers, members };
        Ok(Declaration::ConstantBlock(self.keep(block)))
    }

    /// template: 'template' '<' template-parameter,* '>' declaration
    fn template(&mut self) -> Result<Declaration<'a>> {
        let span = self.advance().span;
        self.needs_version(2021, span, "templates")?;
        self.declares_template = false;
        let parameters = self.list(["<", ">"], Self::template_parameter)?;
        self.declares_template = true;
        let declaration = self.declaration();
        self.declares_template = false;
        Ok(Declaration::Template(self.keep(Template {
            parameters,
            declaration: declaration?,
            span,
        })))
    }

    /// template-parameter: ('typename' | 'class' | specifiers) name? ('=' template-argument)?
    fn template_parameter(&mut self) -> Result<TemplateParameter<'a>> {
        if self.is("template") || self.ahead(1).text == "..." {
            return fail(
                self.peek().span,
                "template template parameters and packs are not supported",
            );
        }
        let is_type = matches!(self.peek().text, "typename" | "class")
            && !matches!(self.ahead(2).text, "::" | "<");
        let value_type =
            if is_type { self.word().map(|_| None)? } else { Some(self.specifiers()?) };
        let name = self.optional_name()?;
        let default = self.eat("=").then(|| self.template_argument()).transpose()?;
        self.declare_in_scope_only(
            name.text,
            if is_type { NameKind::Type } else { NameKind::Value },
        );
        Ok(TemplateParameter { name, value_type, default })
    }

    fn optional_name(&mut self) -> Result<Name<'a>> {
        if self.at_name() { self.name() } else { Ok(Name::made_up("", self.previous_span())) }
    }

    /// using: 'using' ('namespace' path | path | name '=' type-name) ';'
    fn using(&mut self) -> Result<Declaration<'a>> {
        self.advance();
        let is_namespace = self.eat("namespace");
        let (name, attributes) = (self.path()?, self.attributes()?);
        let declaration = if is_namespace {
            Declaration::UsingNamespace(self.keep(name))
        } else if self.eat("=") {
            self.declare(name.last.name.text, NameKind::Type);
            let ty = self.type_name()?;
            let annotations = Annotations::default();
            let declarator = Declarator { name, dimensions: &[], annotations, initializer: None };
            let declarators = self.keep_all(&[declarator]);
            Declaration::Aliases(self.keep(Variables { attributes, ty, declarators }))
        } else {
            Declaration::Using(self.keep(name))
        };
        self.expect(";")?;
        Ok(declaration)
    }

    /// static-assert: 'static_assert' '(' assignment (',' string)? ')' ';'
    fn static_assert(&mut self) -> Result<Declaration<'a>> {
        let keyword = self.advance().span;
        let declaration = match self.arguments()? {
            [condition] => Declaration::StaticAssert(condition, ""),
            [condition, Expression { kind: ExpressionKind::String(message), .. }] => {
                Declaration::StaticAssert(condition, message)
            }
            _ => return fail(keyword, "expected a condition and a message"),
        };
        self.expect(";")?;
        Ok(declaration)
    }

    /// conversion: 'operator' type-name function
    fn conversion(&mut self, attributes: &'a [Attribute<'a>]) -> Result<Declaration<'a>> {
        let name = self.word()?;
        self.needs_version(2021, name.span, "overloaded operators")?;
        let result = self.type_name()?;
        self.function(attributes, result, self.simple_path(name))
    }

    fn variables_or_function(
        &mut self,
        attributes: &'a [Attribute<'a>],
    ) -> Result<Declaration<'a>> {
        let ty = self.specifiers()?;
        if matches!(ty.base, BaseType::Struct(_) | BaseType::Enum(_)) {
            if !self.at_name() || self.ahead(1).is_word() || self.ahead(1).text == "<" {
                self.expect(";")?;
                let variables = Variables { attributes, ty, declarators: &[] };
                return Ok(Declaration::Variables(self.keep(variables)));
            }
        } else if self.is("(") {
            return fail(ty.span, "a function needs a result type; HLSL has no constructors");
        }
        let name = match self.is(":") {
            true => self.optional_name().map(|name| self.simple_path(name))?,
            false => self.path()?,
        };
        if self.is("(") {
            return self.function(attributes, ty, name);
        }
        self.variables(attributes, ty, name, NameKind::Value).map(Declaration::Variables)
    }

    /// variables: specifiers declarator,+ ';'
    fn variables(
        &mut self,
        attributes: &'a [Attribute<'a>],
        ty: TypeName<'a>,
        first_name: Path<'a>,
        kind: NameKind,
    ) -> Result<&'a Variables<'a>> {
        let mut declarators = vec![self.declarator(first_name, kind)?];
        while self.eat(",") {
            let name = self.path()?;
            declarators.push(self.declarator(name, kind)?);
        }
        self.expect(";")?;
        Ok(self.keep(Variables { attributes, ty, declarators: self.keep_all(&declarators) }))
    }

    /// declarator: path dimensions annotations ('=' initializer)?
    pub(super) fn declarator(&mut self, name: Path<'a>, kind: NameKind) -> Result<Declarator<'a>> {
        self.declare(name.last.name.text, kind);
        let dimensions = self.dimensions()?;
        let annotations = self.annotations()?;
        let mut initializer = None;
        if self.is("=") && self.ahead(1).text == "sampler_state" && self.ahead(2).text == "{" {
            self.position += 2;
        }
        if self.is("{") && self.ahead(1).kind == TokenKind::Word && self.ahead(2).text == "=" {
            self.skip_effect_syntax("}")?;
        } else if self.eat("=") {
            let value = self.initializer()?;
            initializer = Some(self.keep(value));
        }
        Ok(Declarator { name, dimensions, annotations, initializer })
    }

    /// function: '(' parameter,* ')' dimensions 'const'? annotations (';' | '{' statement* '}')
    fn function(
        &mut self,
        attributes: &'a [Attribute<'a>],
        mut result: TypeName<'a>,
        name: Path<'a>,
    ) -> Result<Declaration<'a>> {
        if self.declares_template {
            self.declare(name.last.name.text, NameKind::Value);
        }
        self.scoped(|parser| {
            let parameters = if parser.ahead(1).text == "void" && parser.ahead(2).text == ")" {
                parser.position += 3;
                &[]
            } else {
                parser.list(["(", ")"], Self::parameter)?
            };
            if parser.is("[") {
                result.dimensions = parser.dimensions()?;
            }
            parser.eat("const");
            let semantic = parser.annotations()?.semantic;
            let body = (!parser.eat(";")).then(|| parser.braced(Self::statement)).transpose()?;
            let function = Function { attributes, result, name, parameters, semantic, body };
            Ok(Declaration::Function(parser.keep(function)))
        })
    }

    /// parameter: attributes specifiers declarator, where the name may be missing
    fn parameter(&mut self) -> Result<Parameter<'a>> {
        let attributes = self.attributes()?;
        let ty = self.specifiers()?;
        let name = self.optional_name()?;
        let declarator = self.declarator(self.simple_path(name), NameKind::Value)?;
        Ok(Parameter { attributes, ty, declarator })
    }
}
