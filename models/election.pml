/* Rule 5's choice of a log, among the promises in replica[].
 *
 * The sequencer may put anything in any slot, so all that matters about a log is its LENGTH and how
 * far it MATCHES what the leader has, or will have. Promises come last in a view: a promise only
 * stops its sender, so making it later takes no behaviour away. */

#define LENGTH 0, 3
#define MATCHES 2, 3
#define SYNCED 4, 3

#define min(a, b) (a < b -> a : b)

hidden int base, longest, kept;

/* Sets `kept` to how much of the leader's log the next view starts with, at worst. */
inline choose_log() {
  base = 0;
  kept = 0;
#ifndef BUG_LONGEST_LOG_WINS
  for (i : 0 .. N - 1) {
    if
    :: get(replica[i], SYNCED) > base ->
       base = get(replica[i], SYNCED);
       kept = min(get(replica[i], MATCHES), base)
    :: else
    fi
  }
#endif
  longest = base;
#ifndef BUG_DROP_UNSYNCED_TAIL
  for (i : 0 .. N - 1) {
    if
    :: get(replica[i], MATCHES) >= base && (get(replica[i], LENGTH) > longest ||
       (get(replica[i], LENGTH) == longest && get(replica[i], MATCHES) < kept)) ->
       longest = get(replica[i], LENGTH);
       kept = get(replica[i], MATCHES)
    :: else
    fi
  }
#endif
  skip
}
