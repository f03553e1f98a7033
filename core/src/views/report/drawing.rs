//! Laying out connected roles as boxes and arrows, which the page writes as SVG.

use std::collections::BTreeMap;

use layout::adt::dag::NodeHandle;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use unicode_width::UnicodeWidthStr;

use crate::words::{printable, some_of};

/// The most names on a box. Its tooltip has them all.
const MOST_NAMES: usize = 3;

// All sizes are in pixels.
/// For the style sheet's monospace font.
const CHARACTER_WIDTH: f64 = 7.3;
const BOX_HEIGHT: f64 = 26.0;
/// How much wider a box is than its label.
const BOX_PADDING: f64 = 20.0;
/// The room that is kept free around a box.
const BOX_SPACING: Point = Point { x: 64.0, y: 12.0 };
/// The room around a whole drawing.
const MARGIN: f64 = 4.0;

/// The roles that someone is directly in, each with whether it is inherited.
pub(super) type RolesByName<'a> = BTreeMap<&'a str, bool>;

/// One role, or all the principals that have no members and are in the same roles.
pub(super) struct Node<'a> {
    /// Sorted, and never empty.
    pub names: Vec<&'a str>,
    pub is_login: bool,
    pub roles: RolesByName<'a>,
}

impl Node<'_> {
    fn label(&self) -> String {
        printable(&some_of(&self.names, MOST_NAMES)).into_owned()
    }

    /// An empty box with room for the label.
    fn element(&self) -> Element {
        let width = self.label().width() as f64 * CHARACTER_WIDTH + BOX_PADDING;
        let size = Point::new(width, BOX_HEIGHT);
        let mut element = Element::create(
            ShapeKind::new_box(""),
            StyleAttr::simple(),
            Orientation::TopToBottom,
            size,
        );
        element.pos = Position::new(Point::zero(), size, Point::zero(), BOX_SPACING);
        element
    }
}

pub(super) struct Drawing {
    pub frame: Frame,
    pub boxes: Vec<DrawnBox>,
    pub arrows: Vec<DrawnArrow>,
    /// The same in words, for a screen reader.
    pub description: String,
}

pub(super) struct DrawnBox {
    pub label: String,
    pub names: String,
    pub is_login: bool,
    pub frame: Frame,
}

pub(super) struct DrawnArrow {
    /// SVG path data.
    pub path: String,
    /// Whether the membership takes a change of role.
    pub is_switched: bool,
}

/// A rectangle in whole pixels.
pub(super) struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Frame {
    fn new(top_left: Point, size: Point) -> Self {
        Self {
            left: top_left.x.round(),
            top: top_left.y.round(),
            width: size.x.round(),
            height: size.y.round(),
        }
    }

    /// All of a graph that is laid out, with a margin. Long arrows are within it too, since they
    /// bend around points that the layout adds as nodes.
    fn around(graph: &VisualGraph) -> Self {
        let mut least = Point::splat(f64::INFINITY);
        let mut most = Point::splat(f64::NEG_INFINITY);
        for handle in graph.iter_nodes() {
            let (top_left, bottom_right) = graph.pos(handle).bbox(false);
            least = Point::new(least.x.min(top_left.x), least.y.min(top_left.y));
            most = Point::new(most.x.max(bottom_right.x), most.y.max(bottom_right.y));
        }
        let top_left = least.sub(Point::splat(MARGIN));
        let bottom_right = most.add(Point::splat(MARGIN));
        Self::new(top_left, bottom_right.sub(top_left))
    }

    pub fn centre_x(&self) -> f64 {
        self.left + self.width / 2.0
    }

    pub fn centre_y(&self) -> f64 {
        self.top + self.height / 2.0
    }
}

impl Drawing {
    /// Every role of a node must be a node itself.
    pub fn new(nodes: &[Node<'_>]) -> Self {
        let mut graph = VisualGraph::new(Orientation::LeftToRight);
        let mut handles = BTreeMap::new();
        for node in nodes {
            handles.insert(node.names[0], graph.add_node(node.element()));
        }
        for node in nodes {
            add_arrows(&mut graph, node, &handles);
        }
        let mut collector = ArrowCollector::default();
        // The flags are for debugging, and for leaving out steps of the layout.
        graph.do_it(false, false, false, &mut collector);

        let mut boxes = Vec::new();
        for node in nodes {
            let position = graph.pos(handles[node.names[0]]);
            let (top_left, _) = position.bbox(false);
            boxes.push(DrawnBox {
                label: node.label(),
                names: printable(&node.names.join(", ")).into_owned(),
                is_login: node.is_login,
                frame: Frame::new(top_left, position.size(false)),
            });
        }
        Self {
            frame: Frame::around(&graph),
            boxes,
            arrows: collector.arrows,
            description: describe(nodes),
        }
    }
}

fn add_arrows(graph: &mut VisualGraph, member: &Node<'_>, handles: &BTreeMap<&str, NodeHandle>) {
    for (role, &is_inherited) in &member.roles {
        let mut arrow = Arrow::simple("");
        arrow.line_style = if is_inherited {
            LineStyleKind::Normal
        } else {
            LineStyleKind::Dashed
        };
        graph.add_edge(arrow, handles[member.names[0]], handles[role]);
    }
}

/// "alice, bob in analysts; analysts in reporting"
fn describe(nodes: &[Node<'_>]) -> String {
    let mut sentences = Vec::new();
    for node in nodes {
        if !node.roles.is_empty() {
            let roles = some_of(node.roles.keys(), usize::MAX);
            sentences.push(format!("{} in {}", node.label(), printable(&roles)));
        }
    }
    sentences.join("; ")
}

/// Takes only the arrows from the layout. The page draws boxes and names itself, so that they
/// follow its theme and stay text.
#[derive(Default)]
struct ArrowCollector {
    arrows: Vec<DrawnArrow>,
}

impl RenderBackend for ArrowCollector {
    /// `curve` is the start with its control point, and then each further point after its own.
    fn draw_arrow(
        &mut self,
        curve: &[(Point, Point)],
        dashed: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let [(start, start_control), second, rest @ ..] = curve else {
            return;
        };
        let mut path = format!(
            "M{}C{} {}",
            coordinates(start),
            coordinates(start_control),
            segment(second)
        );
        for next in rest {
            path += &format!("S{}", segment(next));
        }
        self.arrows.push(DrawnArrow {
            path,
            is_switched: dashed,
        });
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

fn coordinates(point: &Point) -> String {
    format!("{:.0} {:.0}", point.x, point.y)
}

fn segment((control, end): &(Point, Point)) -> String {
    format!("{} {}", coordinates(control), coordinates(end))
}
