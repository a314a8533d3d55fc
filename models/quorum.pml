/* The sizes and quorums of enclave/protocols/quorum.h, for F crashes and M hosts that lost state.
 * For each entry, K replicas may answer before their disk has it. */

#ifndef K
#define K 0
#endif

#if M > F
#define W (M + 1)
#else
#define W (F + 1)
#endif
#define N (W + F)

#if defined(MEMORY)
#define HOSTILE N
#elif defined(BUG_EARLY_ACKS_ARE_FREE)
#define HOSTILE M
#elif defined(BUG_ONE_HOST_TOO_MANY)
#define HOSTILE (M - K + 1)
#else
#define HOSTILE (M - K)
#endif

#if defined(BUG_PLAIN_MAJORITY)
#define elects(all, trusted) (all >= W)
#elif defined(BUG_NO_LEAST_QUORUM)
#define elects(all, trusted) (trusted > F || all > F + M)
#elif defined(MEMORY)
#define elects(all, trusted) (all >= W && trusted > F)
#else
#define elects(all, trusted) (all >= W && (trusted > F || all > F + M))
#endif

/* Scratch, used only inside one d_step. */
hidden int i, j, held;

/* Replicas with the same part to play are interchangeable. Keeping replica[] sorted makes one
 * state stand for all its permutations. */
inline sort(first, last) {
  for (i : first + 1 .. last) {
    held = replica[i];
    j = i;
    do
    :: j > first && replica[j - 1] < held -> replica[j] = replica[j - 1]; j--
    :: else -> break
    od;
    replica[j] = held
  }
  skip
}

/* To be sorted, a replica's state is one number. A field is its first bit and its mask. */
#define get_bits(word, first, mask) ((word >> first) & mask)
#define set_bits(word, first, mask, value) word = (word & ~(mask << first)) | ((value) << first)
#define get(word, field) get_bits(word, field)
#define set(word, field, value) set_bits(word, field, value)
