// Sorting, conversions and the containers whose steps lie in libstdc++ give the host's results.
// generic: no
#include "check.h"

#include <list>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>

struct Digest {
  unsigned long value = 0;
  void add(long more) { value = value * 1000003 + more; }
};

struct Entry {
  char key, arrival[2];
};

static int by_key(const void *a, const void *b) { return ((Entry *)a)->key - ((Entry *)b)->key; }

static unsigned long sorting(unsigned seed) {
  Digest digest;
  Entry entries[150];
  int count = seed * seed % 151;
  for (int i = 0; i < count; i++) entries[i] = {char(rand_r(&seed) % 40), {char(i), 7}};
  qsort(entries, count, sizeof *entries, by_key);
  for (int i = 0; i < count; i++) digest.add(entries[i].key << 8 | (unsigned char)entries[i].arrival[0]);
  for (Entry wanted{}; wanted.key < 41; wanted.key++)
    digest.add(bsearch(&wanted, entries, count, sizeof *entries, by_key) != nullptr);
  return digest.value;
}

static unsigned long conversions(unsigned seed) {
  static const char texts[][24] = {
      " \t-42x", "+0x1Fg", "0x", "0778", "", "-", "zZ9", "9223372036854775807", "9223372036854775808",
      "-9223372036854775808", "-9223372036854775809", "18446744073709551616", "-1"};
  Digest digest;
  char *text = strdup(texts[seed % 13]), *start = strndup(text, 4), *end;
  for (int base : {0, 2, 10, 16, 36}) {
    digest.add(strtol(text, &end, base)), digest.add(end - text);
    digest.add(strtoull(text, nullptr, base));
  }
  digest.add(atoi(start)), digest.add(atoll(start));
  digest.add(div(-7 - (int)seed, 2).rem), digest.add(lldiv(seed * 5000000000LL, -7).quot);
  digest.add(std::hash<std::string_view>()(text)), digest.add(std::hash<double>()(seed));
  free(text), free(start);
  return digest.value;
}

// The shape of a tree counts too, since the host may go on with one.
static unsigned long containers(unsigned seed) {
  Digest digest;
  std::map<int, int> map;
  std::multiset<int> set;
  std::unordered_map<int, int> table;
  std::list<int> list, other;
  for (int step = 0; step < 150; step++) {
    int key = rand_r(&seed) % 48;
    if (step % 50 < 30) map[key] += step, set.insert(key / 2), table[key] += step, list.push_back(key);
    else map.erase(key), set.erase(key / 2), table.erase(key), list.remove(key);
  }
  for (auto at = map.begin(); at != map.end(); ++at)
    digest.add(at->second - table.at(at->first)), digest.add(at->first * 2 + at._M_node->_M_color);
  for (auto at = set.rbegin(); at != set.rend(); ++at) digest.add(*at);
  while (!map.empty()) digest.add(map.erase(std::prev(map.end())) == map.end()), map.erase(seed++ % 48);
  list.reverse(), other.swap(list);
  list.splice(list.end(), other, std::next(other.begin(), 3), other.end());
  list.sort(), list.swap(other), list.splice(list.begin(), other);
  for (int key : list) digest.add(key);
  return digest.value;
}

int main() {
  enum { COUNT = 26 };
  unsigned long found[COUNT][3];
#pragma omp target teams distribute parallel for map(from : found)
  for (unsigned i = 0; i < COUNT; i++)
    found[i][0] = sorting(i), found[i][1] = conversions(i), found[i][2] = containers(i);
  for (unsigned i = 0; i < COUNT; i++) {
    CHECK_EQUAL(found[i][0], sorting(i));
    CHECK_EQUAL(found[i][1], conversions(i));
    CHECK_EQUAL(found[i][2], containers(i));
  }

  int first, second;
  srand(5);
#pragma omp target map(from : first, second)
  first = rand(), srand(5), second = rand();
  int third = rand();
  srand(5);
  CHECK(first == rand() && second == first && third == rand());
}
