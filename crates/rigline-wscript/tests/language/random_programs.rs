//! Checks the code generator against a tree evaluator. Each random node is both source text and
//! the plain meaning of that text. The programs assign, alias and leave early inside expressions,
//! which is where registers and reference counts can go wrong.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

#[test]
fn the_vm_agrees_with_a_tree_evaluator() {
    for seed in 0..400 {
        let mut maker = Maker {
            rng: fastrand::Rng::with_seed(seed),
            scope: Vec::new(),
            functions: Vec::new(),
            names: 0,
            result: Type::Int,
            in_loop: false,
        };
        let mut source = String::from(PRELUDE);
        (0..4).for_each(|_| source += &maker.function());
        let root = maker.block(Type::Text, 4, 8, false);
        source += &format!(
            "fn root() -> int {{ println({}); 0 }}\nfn main() {{ println(root()) }}",
            root.text
        );
        let mut env = Env::default();
        let last = match (root.run)(&mut env) {
            Ok(value) => value.show() + "\n0",
            Err(Leave::Return(value)) => value.show(),
            Err(_) => unreachable!("`break` and `continue` are made only in loops"),
        };
        assert_eq!(
            crate::output(&source),
            format!("{}{last}\n", env.printed.borrow()),
            "seed {seed}:\n{source}"
        );
    }
}

const PRELUDE: &str = "struct Cell { n: int, s: string, items: List[string], next: Option[Cell] }
fn cell(n: int, s: string) -> Cell { Cell { s, n, items: [s + \"!\"], next: None } }\n";

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Int,
    Text,
    Cell,
}

#[derive(Clone, Default)]
struct Value {
    n: i64,
    text: Option<String>,
    /// The fields `n`, `s`, `items[0]` and `next`, which is the default value for `None`.
    cell: Option<Rc<[Slot; 4]>>,
}

type Slot = Rc<RefCell<Value>>;

impl Value {
    fn int(n: i64) -> Self {
        Value {
            n,
            ..Value::default()
        }
    }

    fn text(text: String) -> Self {
        Value {
            text: Some(text),
            ..Value::default()
        }
    }

    fn field(&self, index: usize) -> Slot {
        Rc::clone(&self.cell.as_ref().unwrap()[index])
    }

    fn show(&self) -> String {
        self.text.clone().unwrap_or_else(|| self.n.to_string())
    }

    fn apply(&self, op: &str, other: &Value) -> Value {
        Value::int(match op {
            "+" if self.text.is_some() => return Value::text(self.show() + &other.show()),
            "+" => self.n.wrapping_add(other.n),
            "-" => self.n.wrapping_sub(other.n),
            "*" => self.n.wrapping_mul(other.n),
            "/" => self.n / other.n,
            "%" => self.n % other.n,
            "<" => ((self.n, &self.text) < (other.n, &other.text)).into(),
            _ => ((self.n, &self.text) == (other.n, &other.text)).into(),
        })
    }
}

enum Leave {
    Break,
    Continue,
    Return(Value),
}

#[derive(Clone, Default)]
struct Env {
    variables: HashMap<usize, Slot>,
    printed: Rc<RefCell<String>>,
}

impl Env {
    fn bind(&mut self, name: usize, value: Value) -> Value {
        self.variables.insert(name, Rc::new(value.into()));
        Value::default()
    }
}

type Meaning<T> = Rc<dyn Fn(&mut Env) -> Result<T, Leave>>;

struct Node<T = Value> {
    text: String,
    run: Meaning<T>,
}

fn node<T>(text: String, run: impl Fn(&mut Env) -> Result<T, Leave> + 'static) -> Node<T> {
    Node {
        text,
        run: Rc::new(run),
    }
}

fn returned(outcome: Result<Value, Leave>) -> Result<Value, Leave> {
    outcome.or_else(|leave| {
        if let Leave::Return(value) = leave {
            Ok(value)
        } else {
            Err(leave)
        }
    })
}

type Variables = Vec<(usize, Type)>;

struct Maker {
    rng: fastrand::Rng,
    scope: Variables,
    functions: Vec<(Type, Variables, Meaning<Value>)>,
    names: usize,
    result: Type,
    in_loop: bool,
}

impl Maker {
    fn any_type(&mut self) -> Type {
        [Type::Int, Type::Text, Type::Cell][self.rng.usize(..3)]
    }

    fn printable_type(&mut self) -> Type {
        [Type::Int, Type::Text][self.rng.usize(..2)]
    }

    fn declare(&mut self, ty: Type) -> usize {
        self.names += 1;
        self.scope.push((self.names, ty));
        self.names
    }

    fn with_variable(&mut self, ty: Type, make: impl FnOnce(&mut Self) -> Node) -> (usize, Node) {
        let (name, made) = (self.declare(ty), make(self));
        self.scope.pop();
        (name, made)
    }

    fn function(&mut self) -> String {
        let name = |ty| ["int", "string", "Cell"][ty as usize];
        self.result = self.any_type();
        let params = [(); 3]
            .map(|()| self.any_type())
            .map(|ty| (self.declare(ty), ty));
        let depth = self.rng.u32(1..4);
        let body = self.block(self.result, depth, 2, false);
        let listed = params
            .map(|(id, ty)| format!("v{id}: {}", name(ty)))
            .join(", ");
        let text = format!(
            "fn f{}({listed}) -> {} {}\n",
            self.functions.len(),
            name(self.result),
            body.text
        );
        self.functions.push((self.result, params.into(), body.run));
        (self.scope, self.result) = (Vec::new(), Type::Int);
        text
    }

    fn block(&mut self, ty: Type, depth: u32, statements: usize, dropped: bool) -> Node {
        let outer = self.scope.len();
        let mut parts: Vec<Node> = (0..self.rng.usize(1..=statements))
            .map(|_| self.statement(depth))
            .collect();
        parts.push(self.expr(ty, depth));
        self.scope.truncate(outer);
        let text = parts
            .iter()
            .map(|part| part.text.as_str())
            .collect::<Vec<_>>()
            .join("; ");
        node(
            format!("{{ {text}{} }}", if dropped { ";" } else { "" }),
            move |env| {
                parts
                    .iter()
                    .try_fold(Value::default(), |_, part| (part.run)(env))
            },
        )
    }

    fn statement(&mut self, depth: u32) -> Node {
        let (ty, inner) = (self.any_type(), depth.saturating_sub(1));
        match self.rng.u32(0..11) {
            0..=3 if let Some(place) = self.place(ty, inner) => {
                let ops = [&["", "+", "-", "*"][..], &["", "+"], &[]][ty as usize];
                let (op, value) = (
                    self.rng.choice(ops).copied().unwrap_or(""),
                    self.expr(ty, depth),
                );
                node(format!("{} {op}= {}", place.text, value.text), move |env| {
                    let slot = (place.run)(env)?;
                    let old = slot.borrow().clone();
                    let new = (value.run)(env)?;
                    Ok(slot.replace(if op.is_empty() {
                        new
                    } else {
                        old.apply(op, &new)
                    }))
                })
            }
            4 => {
                let (owner, next) = (self.expr(Type::Cell, inner), self.expr(Type::Cell, inner));
                node(
                    format!("({}).next = Some({})", owner.text, next.text),
                    move |env| Ok((owner.run)(env)?.field(3).replace((next.run)(env)?)),
                )
            }
            5 => {
                let ty = self.printable_type();
                let value = self.expr(ty, depth);
                node(format!("println({})", value.text), move |env| {
                    (value.run)(env)
                        .inspect(|value| *env.printed.borrow_mut() += &(value.show() + "\n"))
                })
            }
            6 if depth > 0 => self.for_loop(inner),
            7 if depth > 0 => {
                let (test, value) = (self.test(inner), self.expr(self.result, inner));
                let way = if self.in_loop { self.rng.usize(..3) } else { 0 };
                let text = format!(
                    "if {} {{ {} }}",
                    test.text,
                    [&format!("return {}", value.text), "break", "continue"][way]
                );
                node(text, move |env| match ((test.run)(env)?, way) {
                    (false, _) => Ok(Value::default()),
                    (_, 0) => Err(Leave::Return((value.run)(env)?)),
                    (_, 1) => Err(Leave::Break),
                    _ => Err(Leave::Continue),
                })
            }
            _ => {
                let (value, name) = (self.expr(ty, depth), self.declare(ty));
                node(format!("let v{name} = {}", value.text), move |env| {
                    (value.run)(env).map(|value| env.bind(name, value))
                })
            }
        }
    }

    fn for_loop(&mut self, depth: u32) -> Node {
        let (ty, was_in_loop) = (self.any_type(), self.in_loop);
        let items = [self.expr(ty, depth), self.expr(ty, depth)];
        self.in_loop = true;
        let (name, body) = self.with_variable(ty, |maker| maker.block(ty, depth, 3, true));
        self.in_loop = was_in_loop;
        node(
            format!(
                "for v{name} in [{}, {}] {}",
                items[0].text, items[1].text, body.text
            ),
            move |env| {
                for item in [(items[0].run)(env)?, (items[1].run)(env)?] {
                    env.bind(name, item);
                    match (body.run)(env) {
                        Err(Leave::Break) => break,
                        Err(leave @ Leave::Return(_)) => return Err(leave),
                        _ => {}
                    }
                }
                Ok(Value::default())
            },
        )
    }

    fn place(&mut self, ty: Type, depth: u32) -> Option<Node<Slot>> {
        if ty != Type::Cell && self.rng.u32(..3) == 0 {
            let (owner, field) = (
                self.expr(Type::Cell, depth),
                if ty == Type::Int {
                    0
                } else {
                    self.rng.usize(1..3)
                },
            );
            return Some(node(
                format!("({}).{}", owner.text, ["n", "s", "items[0]"][field]),
                move |env| Ok((owner.run)(env)?.field(field)),
            ));
        }
        let names: Vec<usize> = self
            .scope
            .iter()
            .filter(|variable| variable.1 == ty)
            .map(|variable| variable.0)
            .collect();
        self.rng.choice(names).map(|name| {
            node(format!("v{name}"), move |env| {
                Ok(Rc::clone(&env.variables[&name]))
            })
        })
    }

    fn test(&mut self, depth: u32) -> Node<bool> {
        if depth > 0 && self.rng.u32(..3) == 0 {
            let (a, b, both) = (self.test(depth - 1), self.test(depth - 1), self.rng.bool());
            let text = format!(
                "(!{} {} {})",
                a.text,
                if both { "&&" } else { "||" },
                b.text
            );
            return node(text, move |env| {
                if (a.run)(env)? != both {
                    (b.run)(env)
                } else {
                    Ok(!both)
                }
            });
        }
        let (ty, op) = (self.printable_type(), ["<", "=="][self.rng.usize(..2)]);
        let compared = binary(self.expr(ty, depth), op, self.expr(ty, depth));
        node(compared.text, move |env| Ok((compared.run)(env)?.n == 1))
    }

    fn expr(&mut self, ty: Type, depth: u32) -> Node {
        let inner = depth.saturating_sub(1);
        match (
            if depth == 0 {
                self.rng.u32(0..4)
            } else {
                self.rng.u32(0..16)
            },
            ty,
        ) {
            (0..=2, _) if let Some(place) = self.place(ty, inner) => node(place.text, move |env| {
                Ok((place.run)(env)?.borrow().clone())
            }),
            (4..=6, Type::Int) => binary(
                self.expr(ty, inner),
                ["+", "-", "*"][self.rng.usize(..3)],
                self.expr(ty, inner),
            ),
            (4..=6, Type::Text) => binary(self.expr(ty, inner), "+", self.expr(ty, inner)),
            (7, Type::Int) => binary(
                self.expr(ty, inner),
                ["/", "%"][self.rng.usize(..2)],
                number(self.rng.i64(1..9)),
            ),
            (7, Type::Text) => {
                let (a, b) = (self.expr(ty, inner), self.expr(Type::Int, inner));
                node(
                    format!("\"{{ {} }}-{{ {} }}\"", a.text, b.text),
                    move |env| {
                        Ok(Value::text(
                            (a.run)(env)?.show() + "-" + &(b.run)(env)?.show(),
                        ))
                    },
                )
            }
            (8..=10, _) => self.block(ty, inner, 2, false),
            (11, _) => {
                let (test, a, b) = (self.test(inner), self.expr(ty, inner), self.expr(ty, inner));
                node(
                    format!("if {} {{ {} }} else {{ {} }}", test.text, a.text, b.text),
                    move |env| {
                        if (test.run)(env)? {
                            (a.run)(env)
                        } else {
                            (b.run)(env)
                        }
                    },
                )
            }
            (12, _) => self.match_next(ty, inner),
            (13, _) => self.closure_call(ty, inner),
            (14 | 15, _)
                if let Some(index) = self
                    .rng
                    .choice(0..self.functions.len())
                    .filter(|&index| self.functions[index].0 == ty) =>
            {
                let (_, params, body) = self.functions[index].clone();
                let args: Vec<Node> = params
                    .iter()
                    .map(|param| self.expr(param.1, inner))
                    .collect();
                node(
                    format!(
                        "f{index}({}, {}, {})",
                        args[0].text, args[1].text, args[2].text
                    ),
                    move |env| {
                        let mut callee = env.clone();
                        params.iter().zip(&args).try_for_each(|(param, arg)| {
                            (arg.run)(env).map(|value| _ = callee.bind(param.0, value))
                        })?;
                        returned(body(&mut callee))
                    },
                )
            }
            (_, Type::Int) => number(self.rng.i64(-3..12)),
            (_, Type::Text) => {
                let letter = self.rng.lowercase();
                node(format!("\"{letter}\""), move |_| {
                    Ok(Value::text(letter.into()))
                })
            }
            (_, Type::Cell) => {
                let (n, s) = (number(self.rng.i64(0..9)), self.expr(Type::Text, inner));
                node(format!("cell({}, {})", n.text, s.text), move |env| {
                    let (n, s) = ((n.run)(env)?, (s.run)(env)?);
                    let fields = [n, s.clone(), Value::text(s.show() + "!"), Value::default()];
                    Ok(Value {
                        cell: Some(Rc::new(fields.map(|field| Rc::new(field.into())))),
                        ..Value::default()
                    })
                })
            }
        }
    }

    fn match_next(&mut self, ty: Type, depth: u32) -> Node {
        let (owner, absent, mut guard) = (self.expr(Type::Cell, depth), self.expr(ty, depth), None);
        let (name, present) = self.with_variable(Type::Cell, |maker| {
            guard = maker.rng.bool().then(|| maker.test(depth));
            maker.expr(ty, depth)
        });
        let guard_text = guard
            .as_ref()
            .map_or(String::new(), |guard| format!("if {}", guard.text));
        node(
            format!(
                "match ({}).next {{ Some(v{name}) {guard_text} => {}, _ => {} }}",
                owner.text, present.text, absent.text
            ),
            move |env| {
                let next = (owner.run)(env)?.field(3).borrow().clone();
                let is_some = next.cell.is_some();
                env.bind(name, next);
                if is_some && guard.as_ref().map_or(Ok(true), |guard| (guard.run)(env))? {
                    (present.run)(env)
                } else {
                    (absent.run)(env)
                }
            },
        )
    }

    fn closure_call(&mut self, ty: Type, depth: u32) -> Node {
        let param = self.any_type();
        let (arg, outer) = (self.expr(param, depth), (self.result, self.in_loop));
        (self.result, self.in_loop) = (ty, false);
        let (name, body) = self.with_variable(param, |maker| maker.block(ty, depth, 2, false));
        (self.result, self.in_loop) = outer;
        node(
            format!("[{}].map(|v{name}| {})[0]", arg.text, body.text),
            move |env| {
                let (value, mut callee) = ((arg.run)(env)?, env.clone());
                callee.bind(name, value);
                returned((body.run)(&mut callee))
            },
        )
    }
}

fn number(n: i64) -> Node {
    node(format!("({n})"), move |_| Ok(Value::int(n)))
}

fn binary(a: Node, op: &'static str, b: Node) -> Node {
    node(format!("({} {op} {})", a.text, b.text), move |env| {
        Ok((a.run)(env)?.apply(op, &(b.run)(env)?))
    })
}
