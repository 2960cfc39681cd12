/* What libstdc++'s `std::map` and `std::set` call in the library: the steps of a red-black tree.
 *
 * A tree's header is a red node. Its parent is the root, whose parent it is in turn, and its children are
 * the first node and the last. The host may go on with the same tree. */

enum Colour { RED, BLACK };
enum { LEFT, RIGHT };

typedef struct Node {
  enum Colour colour;
  struct Node *parent, *child[2];
} Node;

static bool is_red(Node *node) { return node && node->colour == RED; }

static Node *outermost(Node *node, int side) {
  while (node->child[side]) node = node->child[side];
  return node;
}

static Node *following(Node *node) {
  if (node->child[RIGHT]) return outermost(node->child[RIGHT], LEFT);
  Node *above = node->parent;
  while (node == above->child[RIGHT]) node = above, above = node->parent;
  /* If the root is the last node, the climb goes through the header and back. */
  return node->child[RIGHT] == above ? node : above;
}

static Node *preceding(Node *node) {
  bool is_header = node->colour == RED && node->parent->parent == node;
  if (is_header) return node->child[RIGHT];
  if (node->child[LEFT]) return outermost(node->child[LEFT], RIGHT);
  while (node == node->parent->child[LEFT]) node = node->parent;
  return node->parent;
}

Node *_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base(Node *node) { return following(node); }
Node *_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base(Node *node) { return following(node); }
Node *_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base(Node *node) { return preceding(node); }
Node *_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base(Node *node) { return preceding(node); }

static int side_of(Node *node) { return node == node->parent->child[RIGHT]; }

/* Gives the parent of `old` another child, which may be null. */
static void replace_node(Node *header, Node *old, Node *node) {
  if (old == header->parent) header->parent = node;
  else old->parent->child[side_of(old)] = node;
  if (node) node->parent = old->parent;
}

static void set_child(Node *node, int side, Node *child) {
  node->child[side] = child;
  if (child) child->parent = node;
}

/* Moves a node down to one side. Its child of the other side takes its place. */
static void rotate_down(Node *header, Node *node, int side) {
  Node *rising = node->child[!side];
  replace_node(header, node, rising);
  set_child(node, !side, rising->child[side]);
  set_child(rising, side, node);
}

void _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_(bool is_left, Node *node,
                                                                       Node *parent, Node *header) {
  *node = (Node){RED, parent, {}};
  if (parent == header) {
    header->parent = header->child[LEFT] = header->child[RIGHT] = node;
  } else {
    parent->child[!is_left] = node;
    if (parent == header->child[!is_left]) header->child[!is_left] = node;
  }
  while (node != header->parent && is_red(node->parent)) {
    parent = node->parent;
    int side = side_of(parent);
    Node *grandparent = parent->parent, *uncle = grandparent->child[!side];
    grandparent->colour = RED;
    if (is_red(uncle)) {
      parent->colour = uncle->colour = BLACK;
      node = grandparent;
      continue;
    }
    if (side_of(node) != side) rotate_down(header, parent, side);
    grandparent->child[side]->colour = BLACK;
    rotate_down(header, grandparent, !side);
    break;
  }
  header->parent->colour = BLACK;
}

/* The paths through `node`, a child of `parent` that may be null, have one black node too few. */
static void add_black(Node *header, Node *node, Node *parent) {
  for (; node != header->parent && !is_red(node); node = parent, parent = node->parent) {
    int side = node == parent->child[LEFT] ? LEFT : RIGHT;
    Node *sibling = parent->child[!side];
    if (is_red(sibling)) {
      sibling->colour = BLACK, parent->colour = RED;
      rotate_down(header, parent, side);
      sibling = parent->child[!side];
    }
    sibling->colour = RED;
    if (!is_red(sibling->child[LEFT]) && !is_red(sibling->child[RIGHT])) continue;
    if (!is_red(sibling->child[!side])) {
      rotate_down(header, sibling, !side);
      sibling = parent->child[!side];
    }
    sibling->colour = parent->colour;
    parent->colour = sibling->child[!side]->colour = BLACK;
    return rotate_down(header, parent, side);
  }
  if (node) node->colour = BLACK;
}

Node *_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_(Node *node, Node *header) {
  /* The node that leaves its place has at most one child. If it is another, it takes this one's. */
  bool has_both = node->child[LEFT] && node->child[RIGHT];
  Node *leaving = has_both ? outermost(node->child[RIGHT], LEFT) : node;
  Node *orphan = leaving->child[LEFT] ?: leaving->child[RIGHT], *parent = leaving->parent;
  enum Colour lost = leaving->colour;
  replace_node(header, leaving, orphan);
  for (int side = LEFT; side <= RIGHT; side++) {
    if (has_both) set_child(leaving, side, node->child[side]);
    else if (header->child[side] == node) header->child[side] = orphan ? outermost(orphan, side) : parent;
  }
  if (has_both) {
    replace_node(header, node, leaving);
    leaving->colour = node->colour;
    if (parent == node) parent = leaving;
  }
  if (lost == BLACK) add_black(header, orphan, parent);
  return node;
}
