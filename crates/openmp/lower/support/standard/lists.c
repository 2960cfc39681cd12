/* What libstdc++'s `std::list` calls in the library. A list is a ring of links, one of which is its head. */

typedef struct Link {
  struct Link *next, *previous;
} Link;

static void join_links(Link *first, Link *second) { first->next = second, second->previous = first; }

/* `_List_node_base::_M_hook` */
void _ZNSt8__detail15_List_node_base7_M_hookEPS0_(Link *link, Link *before) {
  join_links(before->previous, link);
  join_links(link, before);
}

/* `_M_unhook` */
void _ZNSt8__detail15_List_node_base9_M_unhookEv(Link *link) { join_links(link->previous, link->next); }

/* `_M_transfer` moves a range to the place before a link. */
void _ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_(Link *before, Link *first, Link *end) {
  if (before == end) return;
  Link *last = end->previous;
  join_links(first->previous, end);
  join_links(before->previous, first);
  join_links(last, before);
}

/* `_M_reverse` */
void _ZNSt8__detail15_List_node_base10_M_reverseEv(Link *head) {
  Link *link = head;
  do {
    *link = (Link){link->previous, link->next};
    link = link->previous;
  } while (link != head);
}

/* Makes `head` the head of the ring that `old` had, when its links were `ends`. */
static void take_ring(Link *head, Link *old, Link ends) {
  if (ends.next == old) return join_links(head, head);
  join_links(head, ends.next);
  join_links(ends.previous, head);
}

/* `swap` */
void _ZNSt8__detail15_List_node_base4swapERS0_S1_(Link *one, Link *other) {
  Link ones = *one, others = *other;
  take_ring(one, other, others);
  take_ring(other, one, ones);
}
