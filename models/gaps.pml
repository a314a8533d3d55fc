/* Rule 4's gap agreement, through VIEWS views of a log of SLOTS entries.
 *
 * Stamped packets arrive in any order or never, and with LIES the sequencer gives a number to two
 * packets. A query may arrive at any time, and an answer any time after it was true, also in a later
 * view. Replica 0 leads and the first W replicas are the fast set, in every view: that is the case
 * in which late answers could be mistaken for new ones. */

#include "quorum.pml"

/* What a replica knows of one slot. An entry stays here once it is in the log. */
#define MISSING 0
#define PACKET 1
#define OTHER_PACKET 2
#define NO_OP 3
#define AWAITED 4

#define cell(r, s) ((r >> (8 + 5 * (s))) & 7)
#define set_cell(r, s, value) set_bits(r, (8 + 5 * (s)), 7, value)
#define is_present(r, s) (cell(r, s) != MISSING && cell(r, s) != AWAITED)
/* It has said that it will take only the leader's word for the slot. */
#define agreed(r, s) ((r >> (11 + 5 * (s))) & 1)
#define set_agreed(r, s, value) set_bits(r, (11 + 5 * (s)), 1, value)
/* The cell came from the leader. */
#define confirmed(r, s) ((r >> (12 + 5 * (s))) & 1)
#define set_confirmed(r, s, value) set_bits(r, (12 + 5 * (s)), 1, value)

#define LOG_SHAPE 63
#ifdef BUG_AGREEMENT_OUTLIVES_VIEW
#define LATE_AGREEMENTS (1 << 11 | 1 << 16 | 1 << 21)
#else
#define LATE_AGREEMENTS 0 /* They name their view, so the next one drops them. */
#endif

int replica[N];
#define me replica[_pid]
#define leader replica[0]

#include "election.pml"

byte views = 1, committed;
bool sequencer_is_silent, electing;
byte asked, promises, trusted_promises, hosts_without_state;
hidden int slot, votes, acks;

#define is_fast (_pid < W)
#define length get(me, LENGTH)

inline finish_step() {
  for (i : 1 .. N - 1) {
    j = 0;
    do
    :: j < min(get(replica[i], LENGTH), get(leader, LENGTH)) && cell(replica[i], j) == cell(leader, j) -> j++
    :: else -> break
    od;
    set(replica[i], MATCHES, j);
#ifndef LIES
    /* With an honest sequencer no log ever differs from the leader's. */
    assert(j == min(get(replica[i], LENGTH), get(leader, LENGTH)));
#endif
  }
  set(leader, MATCHES, get(leader, LENGTH));
  set(leader, SYNCED, get(leader, LENGTH));
  for (slot : committed + 1 .. get(leader, LENGTH)) {
    votes = 0;
    acks = 0;
    for (i : 0 .. N - 1) {
      votes = votes + (i < W && get(replica[i], MATCHES) >= slot);
      acks = acks + (get(replica[i], SYNCED) >= slot)
    }
    committed = (votes == W || acks >= W -> slot : committed)
  }
  sort(1, W - 1);
  sort(W, N - 1)
}

#ifdef BUG_STAMP_AFTER_AGREEING
#define takes_stamp(s) (!is_present(me, s))
#else
#define takes_stamp(s) (cell(me, s) == MISSING)
#endif
#ifdef BUG_AGREE_WHILE_HOLDING
#define may_agree(s) (!agreed(me, s) && length <= s)
#else
#define may_agree(s) (cell(me, s) == MISSING)
#endif
#ifdef BUG_ONE_AGREEMENT_IS_ENOUGH
#define AGREEMENTS_NEEDED 1
#else
#define AGREEMENTS_NEEDED (W - 1)
#endif
#define agreed_at(r, s) (r < W && agreed(replica[r % N], s))
#define all_agreed(s) (agreed_at(1, s) + agreed_at(2, s) + agreed_at(3, s) >= AGREEMENTS_NEEDED)
#ifdef BUG_ONLY_NO_OPS_ARE_ANNOUNCED
#define leader_tells(s) (cell(leader, s) == NO_OP || cell(me, s) != AWAITED)
#else
#define leader_tells(s) true
#endif

inline fill(r, s, value) {
  set_cell(r, s, value);
  finish_step()
}

inline agree(s) {
  set_agreed(me, s, 1);
  set_cell(me, s, (is_present(me, s) -> cell(me, s) : AWAITED));
  finish_step()
}

inline append_next() {
  if
#ifdef BUG_CONFIRMED_ENTRY_SYNCS_ALL
  :: confirmed(me, length) -> set(me, SYNCED, length + 1)
#else
  :: confirmed(me, length) && get(me, SYNCED) == length -> set(me, SYNCED, length + 1)
#endif
  :: else
  fi;
  slot = length;
  set_confirmed(me, slot, 0);
  set(me, LENGTH, slot + 1);
  finish_step()
}

#ifdef LIES
#define lie_at(s) :: d_step { stamp_arrives(s) -> fill(me, s, OTHER_PACKET) }
#else
#define lie_at(s)
#endif
#define stamp_arrives(s) (!electing && !sequencer_is_silent && is_fast && takes_stamp(s))
#define is_fast_follower (!electing && is_fast && _pid > 0)

/* In order: a packet arrives; the follower answers a query with its packet, or agrees to wait; the
 * leader writes a no-op; the leader's entry arrives. */
#define steps_for(s) \
  :: d_step { stamp_arrives(s) -> fill(me, s, PACKET) } \
  lie_at(s) \
  :: d_step { is_fast_follower && is_present(me, s) && !is_present(leader, s) -> fill(leader, s, cell(me, s)) } \
  :: d_step { is_fast_follower && may_agree(s) -> agree(s) } \
  :: d_step { !electing && _pid == 0 && !is_present(me, s) && all_agreed(s) -> fill(me, s, NO_OP) } \
  :: d_step { !electing && s < get(leader, LENGTH) && length <= s && !confirmed(me, s) && leader_tells(s) -> \
              set_confirmed(me, s, 1); fill(me, s, cell(leader, s)) }

/* From here on only the log's shape matters, and the agreements that are still on their way. */
inline promise(log, count, trusted) {
  me = (me & LATE_AGREEMENTS) | (log);
  promises = promises + count;
  trusted_promises = trusted_promises + trusted;
  asked++
}

#define is_asked (electing && asked == _pid)

active [N] proctype Replica() {
end:
  do
  steps_for(0)
#if SLOTS > 1
  steps_for(1)
#endif
#if SLOTS > 2
  steps_for(2)
#endif
  :: d_step { !electing && length < SLOTS && is_present(me, length) -> append_next() }
  :: d_step { !electing && get(me, SYNCED) < get(me, MATCHES) -> set(me, SYNCED, get(me, SYNCED) + 1); finish_step() }

  :: d_step { is_asked -> promise(0, 0, 0) } /* Its promise does not arrive. */
  :: d_step { is_asked -> promise(me & LOG_SHAPE, 1, 1) }
  :: d_step { is_asked && hosts_without_state < HOSTILE -> hosts_without_state++; promise(0, 1, 0) }
  od
}

/* Everyone installs the chosen log. Which packets it holds no longer matters. */
inline start_next_view() {
  for (i : 0 .. N - 1) {
    replica[i] = replica[i] & LATE_AGREEMENTS;
    for (slot : 0 .. longest - 1) { set_cell(replica[i], slot, PACKET) }
    set(replica[i], LENGTH, longest);
    set(replica[i], SYNCED, longest)
  }
  views++;
  electing = false;
  asked = 0;
  promises = 0;
  trusted_promises = 0;
  hosts_without_state = 0;
  finish_step()
}

init {
end:
  do
  :: d_step { !electing && !sequencer_is_silent -> electing = true }
  :: d_step {
       electing && asked == N && elects(promises, trusted_promises) ->
       choose_log();
       assert(kept >= committed);
       if
       :: views < VIEWS -> start_next_view()
       :: else
       fi
     }
#ifndef LIES
  /* Whatever was lost, once nothing is left to do every replica has every slot. */
  :: d_step { !electing && !sequencer_is_silent -> sequencer_is_silent = true }
  :: timeout && !electing ->
     d_step { for (i : 0 .. N - 1) { assert(get(replica[i], SYNCED) == SLOTS) }; skip };
     break
#endif
  od
}
