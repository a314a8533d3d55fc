/* Rules 1 to 5 and 7 with disks: one view of SLOTS entries under a lying sequencer, and then every
 * election that could follow it, with power lost anywhere and disks rolled back.
 *
 * Each entry is a read or a write, and each write has any K replicas that may answer for it before
 * their disk has it. Reads wait for no disk write of their own. The leader, replica 0, hands out
 * entries that its own disk lacks. The first W replicas are the fast set. */

#include "quorum.pml"

#define DISK_LENGTH 6, 3
#define DISK_SYNCED 8, 3
#define BINDING 10, 7 /* The slots that it must have on disk to answer for them or beyond. */
#define BEFORE_TRUNCATION 13, 63

int replica[N];
#define me replica[_pid]
#define leader replica[0]

#include "election.pml"

byte writes;    /* One bit for each slot. */
byte committed; /* The last write that a client may have seen, by itself or through a later read. */
mtype = { SETTING_UP, SERVING, ELECTING };
mtype phase = SETTING_UP;
byte asked, promises, trusted_promises, hosts_without_state;
hidden int slot, votes, acks;

#define is_fast (_pid < W)
#define through(count) ((1 << (count)) - 1)
#ifdef BUG_READS_WAIT_FOR_NOTHING
#define waits_for(r) (get(r, BINDING) & 1 << (slot - 1))
#else
#define waits_for(r) (get(r, BINDING) & through(slot))
#endif
#define on_disk(r, count) ((waits_for(r) & ~through(count)) == 0)

#ifdef BUG_LEADER_COUNTS_ITSELF_EARLY
#define log_is_durable(r) (i == 0 || on_disk(r, get(r, DISK_LENGTH)))
#else
#define log_is_durable(r) on_disk(r, get(r, DISK_LENGTH))
#endif
#ifdef BUG_SYNCED_MARK_NOT_ON_DISK
#define mark_is_durable(r) log_is_durable(r)
#else
#define mark_is_durable(r) on_disk(r, get(r, DISK_SYNCED))
#endif
#ifdef BUG_ANY_MAJORITY_IS_FAST
#define takes_stamps true
#else
#define takes_stamps is_fast
#endif

/* Every replica answers as soon as it may, and every answer arrives. */
inline finish_step() {
  for (slot : 1 .. get(leader, LENGTH)) {
    votes = 0;
    acks = 0;
    for (i : 0 .. N - 1) {
#ifndef BUG_ANY_MAJORITY_IS_FAST
      votes = votes + (i < W && get(replica[i], MATCHES) >= slot && log_is_durable(replica[i]));
#else
      votes = votes + (get(replica[i], MATCHES) >= slot && log_is_durable(replica[i]));
#endif
      acks = acks + (get(replica[i], SYNCED) >= slot && mark_is_durable(replica[i]))
    }
    for (j : committed + 1 .. slot) {
      committed = ((votes >= W || acks >= W) && (writes & 1 << (j - 1)) -> j : committed)
    }
  }
  sort(1, W - 1);
  sort(W, N - 1)
}

inline append(is_the_leaders) {
  set(me, MATCHES, get(me, MATCHES) + (is_the_leaders && get(me, MATCHES) == get(me, LENGTH)));
  set(me, LENGTH, get(me, LENGTH) + 1)
}

inline take_stamp(is_the_leaders) {
  append(is_the_leaders);
  set(me, SYNCED, (_pid == 0 -> get(me, LENGTH) : get(me, SYNCED)));
  finish_step()
}

/* The leader's digest for the next slot, with the entry if this replica lacks it. */
#define may_sync (get(me, SYNCED) < get(leader, LENGTH) && \
                  (get(me, SYNCED) < get(me, MATCHES) || get(me, SYNCED) == get(me, LENGTH)))
inline sync() {
  if
  :: get(me, SYNCED) == get(me, LENGTH) -> append(true)
  :: else
  fi;
  set(me, SYNCED, get(me, SYNCED) + 1);
  finish_step()
}

/* The journal is written in order, so the disk always holds a state that the replica once had. */
inline flush() {
  set(me, DISK_LENGTH, get(me, LENGTH));
  set(me, DISK_SYNCED, get(me, SYNCED));
  finish_step()
}

inline promise(length, synced, trusted) {
  j = length;
  held = min(synced, j);
  i = min(get(me, MATCHES), j);
  me = 0;
  set(me, LENGTH, j);
  set(me, SYNCED, held);
  set(me, MATCHES, i);
  promises++;
  trusted_promises = trusted_promises + trusted;
  asked++;
  sort(0, _pid)
}

/* What a hostile host presents is a prefix of the log that the replica held. */
#define rollback_to(length, synced) \
  :: d_step { is_asked && hosts_without_state < HOSTILE && \
              length <= get(me, LENGTH) && synced <= get(me, SYNCED) -> \
              hosts_without_state++; promise(length, synced, false) }

#define serving (phase == SERVING)
#define is_asked (phase == ELECTING && asked == _pid)

active [N] proctype Replica() {
end:
  do
  :: d_step { serving && takes_stamps && get(me, LENGTH) < SLOTS -> take_stamp(true) }
  :: d_step { serving && takes_stamps && get(me, LENGTH) < SLOTS && _pid > 0 -> take_stamp(false) }
  :: d_step { serving && may_sync -> sync() }
  :: d_step { serving -> flush() }

  :: d_step { is_asked -> me = 0; asked++; sort(0, _pid) } /* Its promise does not arrive. */
  :: d_step { is_asked -> promise(get(me, LENGTH), get(me, SYNCED), true) }
  :: d_step { is_asked -> promise(get(me, DISK_LENGTH), get(me, DISK_SYNCED), false) }
  rollback_to(0, 0) rollback_to(1, 0) rollback_to(1, 1) rollback_to(2, 0) rollback_to(2, 1)
  rollback_to(2, 2)
#if SLOTS > 2
  rollback_to(3, 0) rollback_to(3, 1) rollback_to(3, 2) rollback_to(3, 3)
#endif

#ifdef BUG_TRUNCATE_WITHIN_VIEW
  :: d_step {
       serving && get(me, MATCHES) < min(get(me, LENGTH), get(leader, LENGTH)) ->
       set(me, BEFORE_TRUNCATION, me & 63);
       set(me, LENGTH, get(me, MATCHES));
       flush()
     }
  :: d_step {
       is_asked && hosts_without_state < HOSTILE ->
       hosts_without_state++;
       me = get(me, BEFORE_TRUNCATION);
       promise(get(me, LENGTH), get(me, SYNCED), false)
     }
#endif
  od
}

init {
  byte next, early;
  atomic {
    select(writes : 1 .. through(SLOTS));
    for (next : 0 .. SLOTS * N - 1) {
      early = (next % N == 0 -> 0 : early);
      if
      :: early < K && (writes & 1 << next / N) -> early++
      :: set(replica[next % N], BINDING, get(replica[next % N], BINDING) | (writes & 1 << next / N))
      fi
    }
    early = 0;
    phase = SERVING
  }
  d_step {
    committed > 0 ->
    phase = ELECTING;
    writes = 0;
    for (i : 0 .. N - 1) { set(replica[i], BINDING, 0) }
    sort(0, N - 1)
  }
  d_step {
    asked == N ->
    choose_log();
    assert(!elects(promises, trusted_promises) || kept >= committed)
  }
}
