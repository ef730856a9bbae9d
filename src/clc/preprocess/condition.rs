//! The expressions of `#if` (C99 6.10.1).

use super::Preprocessor;
use super::macros::Special;
use crate::builtins::Element;
use crate::clc::limits::{self, Recursive};
use crate::clc::symbols::{Keyword, Symbols, Word};
use crate::clc::token::{Kind, Token};
use crate::clc::{extensions, literal};

impl Preprocessor<'_, '_> {
    pub(super) fn condition(&mut self, directive: Token, line: Vec<Token>) -> bool {
        self.in_condition = true;
        let mut tokens = self.expand_line(line);
        self.in_condition = false;
        for &name in tokens.iter().filter(|token| token.kind == Kind::Identifier) {
            self.asks_for_macro(name);
        }
        tokens.push(Token { kind: Kind::End, ..*tokens.last().unwrap_or(&directive) });
        let mut evaluator = Evaluator { symbols: &self.symbols, tokens: &tokens, depth: 0 };
        let value = evaluator.conditional(true).and_then(|value| evaluator.expect(Kind::End).map(|()| value));
        value.map(ConditionValue::holds).unwrap_or_else(|(token, message)| {
            self.error(token, message);
            false
        })
    }

    /// Reads the operand of `defined` or of a `__has_` operator, and answers it.
    pub(super) fn query(&mut self, special: Special, name: Token) -> bool {
        let bare = (special == Special::Defined).then(|| self.accept(Kind::Identifier)).flatten();
        let operand = bare.map(|bare| vec![bare]).or_else(|| self.parenthesised()).unwrap_or_default();
        match (special, &operand[..]) {
            (Special::HasInclude, _) if let Some((file, quoted)) = self.computed_name(operand.clone()) => {
                self.find(name, &file, quoted).is_some()
            }
            (Special::Defined, &[name @ Token { kind: Kind::Identifier, .. }]) => self.asks_for_macro(name),
            (Special::HasBuiltin, &[builtin]) => {
                let name = self.spell(builtin);
                let is_keyword = matches!(self.symbols.word(builtin.text), Word::Keyword(_));
                let is_known = extensions::intrinsic(name).is_some() || is_keyword && name.starts_with("__builtin_");
                is_known && !self.options.dialect.lacks.cover(name)
            }
            (Special::HasAttribute, &[attribute]) => extensions::attribute(self.spell(attribute)).is_some(),
            (Special::HasFeature, &[feature]) => extensions::has_feature(self.spell(feature)),
            _ => {
                self.error(name, format!("expected one name after '{}'", self.spell(name)));
                false
            }
        }
    }
}

#[derive(Clone, Copy)]
struct ConditionValue {
    bits: u64,
    unsigned: bool,
}

impl ConditionValue {
    fn signed(value: impl Into<i64>) -> ConditionValue {
        ConditionValue { bits: value.into() as u64, unsigned: false }
    }

    fn holds(self) -> bool {
        self.bits != 0
    }
}

type Evaluated<T> = Result<T, (Token, String)>;

/// `live` is false in an operand whose value is not used, where dividing by zero is no error.
struct Evaluator<'t> {
    symbols: &'t Symbols<'t>,
    tokens: &'t [Token],
    depth: u32,
}

impl Recursive for Evaluator<'_> {
    fn depth(&mut self) -> &mut u32 {
        &mut self.depth
    }
}

impl Evaluator<'_> {
    fn take(&mut self) -> Token {
        let token = self.tokens[0];
        self.tokens = &self.tokens[usize::from(token.kind != Kind::End)..];
        token
    }

    fn expect(&mut self, kind: Kind) -> Evaluated<()> {
        let token = self.take();
        let wanted = kind.punctuation().map_or("an operator or the end of the line".into(), |text| format!("'{text}'"));
        if token.kind == kind { Ok(()) } else { Err((token, format!("expected {wanted} in this condition"))) }
    }

    fn nested(&mut self, part: impl FnOnce(&mut Self) -> Evaluated<ConditionValue>) -> Evaluated<ConditionValue> {
        self.descend(part).unwrap_or_else(|| Err((self.tokens[0], limits::too_deep())))
    }

    fn conditional(&mut self, live: bool) -> Evaluated<ConditionValue> {
        let condition = self.binary(1, live)?;
        if self.tokens[0].kind != Kind::Question {
            return Ok(condition);
        }
        self.take();
        let if_true = self.nested(|this| this.conditional(live && condition.holds()))?;
        self.expect(Kind::Colon)?;
        let if_false = self.nested(|this| this.conditional(live && !condition.holds()))?;
        let bits = if condition.holds() { if_true.bits } else { if_false.bits };
        Ok(ConditionValue { bits, unsigned: if_true.unsigned || if_false.unsigned })
    }

    fn binary(&mut self, least: u8, live: bool) -> Evaluated<ConditionValue> {
        let mut left = self.unary(live)?;
        while let Some(precedence) = self.tokens[0].kind.precedence().filter(|&precedence| precedence >= least) {
            let operator = self.take();
            let decided = operator.kind == if left.holds() { Kind::PipePipe } else { Kind::AmpAmp };
            let right = self.binary(precedence + 1, live && !decided)?;
            left = match apply(operator.kind, left, right) {
                None if live => return Err((operator, "this condition divides by zero".into())),
                value => value.unwrap_or(left),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Evaluated<ConditionValue> {
        let token = self.take();
        let text = token.spelling(self.symbols);
        match token.kind {
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let operand = self.nested(|this| this.unary(live))?;
                Ok(match token.kind {
                    Kind::Minus => ConditionValue { bits: operand.bits.wrapping_neg(), ..operand },
                    Kind::Tilde => ConditionValue { bits: !operand.bits, ..operand },
                    Kind::Bang => ConditionValue::signed(!operand.holds()),
                    _ => operand,
                })
            }
            Kind::LeftParen => {
                let value = self.nested(|this| this.conditional(live))?;
                self.expect(Kind::RightParen).map(|()| value)
            }
            Kind::Number => match literal::number(text, Element::Double).map_err(|message| (token, message))? {
                (ty, _) if !ty.is_integer() => Err((token, "#if takes integers only".into())),
                (_, bits) => match u64::try_from(bits) {
                    Ok(bits) => {
                        Ok(ConditionValue { bits, unsigned: text.contains(['u', 'U']) || bits > i64::MAX as u64 })
                    }
                    Err(_) => {
                        Err((token, format!("the number {text} does not fit in the 64 bits that #if works with")))
                    }
                },
            },
            Kind::Character => literal::character(text).map(ConditionValue::signed).map_err(|message| (token, message)),
            Kind::Identifier => {
                Ok(ConditionValue::signed(self.symbols.word(token.text) == Word::Keyword(Keyword::True)))
            }
            _ => Err((token, "expected a value in this condition".into())),
        }
    }
}

/// `None` for a division by zero.
fn apply(operator: Kind, left: ConditionValue, right: ConditionValue) -> Option<ConditionValue> {
    let is_shift = matches!(operator, Kind::ShiftLeft | Kind::ShiftRight);
    let unsigned = left.unsigned || right.unsigned && !is_shift;
    let [a, b] =
        [left, right].map(|operand| if unsigned { i128::from(operand.bits) } else { (operand.bits as i64).into() });
    let truth = |holds: bool| Some(ConditionValue::signed(holds));
    let value = match operator {
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b)?,
        Kind::Percent => a.checked_rem(b)?,
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::ShiftLeft => a << right.bits.min(64),
        Kind::ShiftRight => a >> right.bits.min(64),
        Kind::Amp => a & b,
        Kind::Caret => a ^ b,
        Kind::Pipe => a | b,
        Kind::Less => return truth(a < b),
        Kind::Greater => return truth(a > b),
        Kind::LessEqual => return truth(a <= b),
        Kind::GreaterEqual => return truth(a >= b),
        Kind::EqualEqual => return truth(a == b),
        Kind::BangEqual => return truth(a != b),
        Kind::AmpAmp => return truth(left.holds() && right.holds()),
        _ => return truth(left.holds() || right.holds()),
    };
    Some(ConditionValue { bits: value as u64, unsigned })
}
