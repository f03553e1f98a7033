//! Memberships as drawings: one for each web of roles that hang together.

use std::collections::{BTreeMap, BTreeSet};

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use unicode_width::UnicodeWidthStr;

use crate::access::membership_options;
use crate::model::{MemberOptions, Origin, State};
use crate::words::{printable, some_of};

/// A web with more arrows takes long to lay out, and nobody could follow it.
const MOST_ARROWS: usize = 400;
/// In pixels, for the style sheet's monospace font.
const CHARACTER_WIDTH: f64 = 7.3;
const BOX_HEIGHT: f64 = 26.0;
const MARGIN: f64 = 4.0;

#[derive(Default)]
pub(super) struct Drawing {
    /// The left, top, width and height of what is drawn.
    pub frame: [f64; 4],
    pub boxes: Vec<Shape>,
    /// SVG path data, and whether the membership takes a change of role.
    pub arrows: Vec<(String, bool)>,
    /// The same in words.
    pub description: String,
}

pub(super) struct Shape {
    pub label: String,
    pub names: String,
    pub is_login: bool,
    /// The left, top, width and height.
    pub frame: [f64; 4],
}

/// One role, or all the principals that have no members and are in the same roles.
#[derive(Default)]
struct Node<'a> {
    names: Vec<&'a str>,
    is_login: bool,
    /// By name, with whether it is inherited.
    roles: BTreeMap<&'a str, bool>,
}

/// The drawings, and how many principals are in webs too large for one.
pub(super) fn draw(state: &State) -> (Vec<Drawing>, usize) {
    let (mut drawings, mut undrawn) = (Vec::new(), 0);
    for web in webs(nodes(state)) {
        match web.iter().map(|node| node.roles.len()).sum::<usize>() {
            0 => {}
            1..=MOST_ARROWS => drawings.push(Drawing::new(&web)),
            _ => undrawn += web.iter().map(|node| node.names.len()).sum::<usize>(),
        }
    }
    drawings.sort_by_key(|drawing| std::cmp::Reverse(drawing.boxes.len()));
    (drawings, undrawn)
}

/// By its first name.
fn nodes(state: &State) -> BTreeMap<&str, Node<'_>> {
    let mut nodes: BTreeMap<&str, Node<'_>> = BTreeMap::new();
    let is_built_in = |id| state.principal(id).origin == Origin::BuiltIn;
    let mut roles = BTreeSet::new();
    for row in state
        .memberships
        .iter()
        .filter(|row| !(is_built_in(row.role) && is_built_in(row.member)))
    {
        let MemberOptions { inherit, set, .. } = membership_options(state, row);
        if inherit || set {
            for id in [row.role, row.member] {
                let (name, is_login) = (state.name(id), state.principal(id).can_log_in());
                nodes.entry(name).or_insert_with(|| Node {
                    names: vec![name],
                    is_login,
                    ..Node::default()
                });
            }
            roles.insert(state.name(row.role));
            *nodes
                .entry(state.name(row.member))
                .or_default()
                .roles
                .entry(state.name(row.role))
                .or_default() |= inherit;
        }
    }
    let (mut merged, leaves): (BTreeMap<_, _>, BTreeMap<_, _>) = nodes
        .into_iter()
        .partition(|(name, _)| roles.contains(name));
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    leaves.into_iter().for_each(|(name, node)| {
        alike
            .entry((node.is_login, node.roles))
            .or_default()
            .push(name)
    });
    merged.extend(alike.into_iter().map(|((is_login, roles), names)| {
        (
            names[0],
            Node {
                names,
                is_login,
                roles,
            },
        )
    }));
    merged
}

fn webs<'a>(mut nodes: BTreeMap<&'a str, Node<'a>>) -> Vec<Vec<Node<'a>>> {
    let mut members: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, node) in &nodes {
        node.roles
            .keys()
            .for_each(|role| members.entry(role).or_default().push(name));
    }
    let mut webs = Vec::new();
    while let Some(&first) = nodes.keys().next() {
        let (mut web, mut waiting) = (Vec::new(), vec![first]);
        while let Some(name) = waiting.pop() {
            let Some(node) = nodes.remove(name) else {
                continue;
            };
            waiting.extend(
                node.roles
                    .keys()
                    .chain(members.get(name).into_iter().flatten()),
            );
            web.push(node);
        }
        web.sort_by_key(|node| node.names[0]);
        webs.push(web);
    }
    webs
}

impl Drawing {
    fn new(web: &[Node<'_>]) -> Self {
        let mut graph = VisualGraph::new(Orientation::LeftToRight);
        let label = |node: &Node<'_>| printable(&some_of(&node.names, 3)).into_owned();
        let mut handles = BTreeMap::new();
        for node in web {
            let size = Point::new(
                label(node).width() as f64 * CHARACTER_WIDTH + 20.0,
                BOX_HEIGHT,
            );
            let mut element = Element::create(
                ShapeKind::new_box(""),
                StyleAttr::simple(),
                Orientation::TopToBottom,
                size,
            );
            element.pos = Position::new(Point::zero(), size, Point::zero(), Point::new(64.0, 12.0));
            handles.insert(node.names[0], graph.add_node(element));
        }
        let mut sentences = Vec::new();
        for node in web {
            for (role, &is_inherited) in &node.roles {
                let line_style = if is_inherited {
                    LineStyleKind::Normal
                } else {
                    LineStyleKind::Dashed
                };
                graph.add_edge(
                    Arrow {
                        line_style,
                        ..Arrow::simple("")
                    },
                    handles[node.names[0]],
                    handles[role],
                );
            }
            let roles = some_of(node.roles.keys(), usize::MAX);
            sentences.extend(
                (!node.roles.is_empty())
                    .then(|| format!("{} in {}", label(node), printable(&roles))),
            );
        }
        let mut drawing = Self {
            description: sentences.join("; "),
            ..Self::default()
        };
        graph.do_it(false, false, false, &mut drawing);
        for node in web {
            let position = graph.pos(handles[node.names[0]]);
            let ((corner, _), size) = (position.bbox(false), position.size(false));
            let names = printable(&node.names.join(", ")).into_owned();
            let frame = [corner.x, corner.y, size.x, size.y].map(f64::round);
            drawing.boxes.push(Shape {
                label: label(node),
                names,
                is_login: node.is_login,
                frame,
            });
        }
        // Long arrows bend around points that the layout adds as nodes.
        let corners = || {
            graph
                .iter_nodes()
                .map(|handle| graph.pos(handle).bbox(false))
        };
        let least = |of: fn((Point, Point)) -> f64| {
            corners().map(of).fold(f64::INFINITY, f64::min) - MARGIN
        };
        let (left, top) = (least(|(corner, _)| corner.x), least(|(corner, _)| corner.y));
        let (right, bottom) = (
            -least(|(_, corner)| -corner.x),
            -least(|(_, corner)| -corner.y),
        );
        Self {
            frame: [left, top, right - left, bottom - top].map(f64::round),
            ..drawing
        }
    }
}

/// Takes only the arrows. The page draws boxes and names itself, so that they follow its theme and stay text.
impl RenderBackend for Drawing {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        dashed: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let pair = |(a, b): &(Point, Point)| format!("{:.0} {:.0} {:.0} {:.0}", a.x, a.y, b.x, b.y);
        if let [(start, exit), second, rest @ ..] = path {
            let first = format!(
                "M{:.0} {:.0}C{:.0} {:.0} {}",
                start.x,
                start.y,
                exit.x,
                exit.y,
                pair(second)
            );
            self.arrows.push((
                rest.iter()
                    .fold(first, |data, next| format!("{data}S{}", pair(next))),
                dashed,
            ));
        }
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
