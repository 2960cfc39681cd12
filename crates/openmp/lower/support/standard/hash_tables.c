/* What libstdc++'s `std::unordered_map` and `std::unordered_set` call in the library: how many buckets to have,
 * and the hash of bytes. */

#include <stddef.h>

/* `_Prime_rehash_policy` */
typedef struct {
  float most_load;
  /* The number of elements up to which the buckets suffice. */
  size_t room;
} Policy;

typedef struct {
  bool is_needed;
  size_t buckets;
} Growth;

static bool is_prime(size_t number) {
  for (size_t divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0) return false;
  return true;
}

static size_t choose_buckets(Policy *policy, size_t least) {
  /* The table itself holds a single bucket, and the first insertion is to replace that. */
  if (least == 0) return 1;
  size_t buckets = least < 2 ? 2 : least;
  while (!is_prime(buckets)) buckets++;
  policy->room = buckets * (double)policy->most_load;
  return buckets;
}

/* `_M_next_bkt` */
size_t _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm(Policy *policy, size_t least) {
  return choose_buckets(policy, least);
}

/* `_M_need_rehash` */
Growth _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm(Policy *policy, size_t buckets,
                                                                 size_t elements, size_t added) {
  enum { FIRST_ROOM = 11 };
  elements += added;
  if (elements <= policy->room) return (Growth){};
  if (!policy->room && elements < FIRST_ROOM) elements = FIRST_ROOM;
  size_t needed = (size_t)(elements / (double)policy->most_load) + 1;
  if (needed > buckets) return (Growth){true, choose_buckets(policy, needed > 2 * buckets ? needed : 2 * buckets)};
  policy->room = buckets * (double)policy->most_load;
  return (Growth){};
}

/* `_Hash_bytes` is Austin Appleby's MurmurHash64A. A table that the host has filled needs the same values. */
size_t _ZSt11_Hash_bytesPKvmm(const unsigned char *bytes, size_t length, size_t seed) {
  const size_t factor = 0xc6a4a7935bd1e995;
  size_t hash = seed ^ length * factor;
  for (size_t first = 0; first < length; first += 8) {
    size_t word = 0;
    for (size_t at = first; at < first + 8 && at < length; at++) word |= (size_t)bytes[at] << at % 8 * 8;
    if (first + 8 <= length) word *= factor, word = (word ^ word >> 47) * factor;
    hash = (hash ^ word) * factor;
  }
  hash = (hash ^ hash >> 47) * factor;
  return hash ^ hash >> 47;
}
