/* Rules 5 and 6: view changes among enclaves that restart, roll back and are cloned.
 *
 * The views are numbered 1 to VIEWS and may be proposed in any order, by anyone, with any table
 * that the control plane has ever held. A view starts once it has a quorum, before anyone has it on
 * disk. Every enclave that a hostile host has started lives for ever and may wake at any time.
 *
 * One write, in any one view, is watched, so a log is one bit: whether it holds that write.
 * durability.pml deals with whole logs. */

#include "quorum.pml"

#define ENCLAVES (N + RESTARTS)

/* A table of incarnations is the set of restarts that it knows of, one bit for each. */
#define ALIVE 0, 1
#define SUSPICIOUS 1, 1
#define HAS_WRITE 2, 1
#define UNSYNCED 3, 1    /* It answered for the write early, and has not synced since. */
#define LOST_STATE 4, 1  /* Its host counts towards M. Kept on the host's newest enclave. */
#define ANSWERED 5, 1    /* Only with BUG_REJOIN_OLD_VIEW: its host has answered for the write. */
#define PROMISED 6, 7
#define TABLE 9, 63
#define LINEAGE 15, 63   /* The restarts of its host, up to the one that started it. */
#define SUCCESSOR 21, 63 /* The restart that superseded it. */

int replica[ENCLAVES];
#define me replica[_pid]

typedef View {
  byte table, promises, trusted_promises;
  bit has_write, has_started
};
View view[VIEWS + 1];

byte watched; /* The view of the write. */
byte proposed = 1, started = 1; /* Counts of views. */
byte restarts, hosts_without_state, acks, early_acks;
bool later_view_started, later_view_lacks_write;
hidden int next, able;

/* An enclave's twin would only repeat its steps. */
#define acts (watched != 0 && get(me, ALIVE) && (_pid == 0 || me != replica[_pid - 1]))

/* IN_TURN gives up breadth for depth: views are elected in rising order, nothing else happens
 * during an election, and every restart leaves a clone. */
#ifdef IN_TURN
#define is_free (acts && proposed == started)
#define is_next(v) (v == proposed + 1)
#else
#define is_free acts
#define is_next(v) true
#endif

#define covers(table, other) ((other & ~(table)) == 0)
#define every_restart ((1 << restarts) - 1)
#define names(table, e) (get(e, ALIVE) && covers(table, get(e, LINEAGE)) && \
                         (table & get(e, SUCCESSOR)) == 0)

#ifdef BUG_IGNORE_INCARNATIONS
#define is_current(table) true
#else
#define is_current(table) covers(table, get(me, TABLE))
#endif

#ifdef BUG_REJOIN_OLD_VIEW
#define may_act_in(v, e) (view[v].has_started && get(e, PROMISED) <= v && get(e, ALIVE))
#else
#define may_act_in(v, e) (view[v].has_started && get(e, PROMISED) <= v && names(view[v].table, e))
#endif

inline finish_step() {
  /* No view starts without a write that a lower view has committed, or will. */
  assert(!(acks >= W && later_view_lacks_write));
  /* Once a view has started, no lower one can commit anything new. That makes reads safe although
   * they leave nothing on disk. */
  able = 0;
  for (i : 0 .. ENCLAVES - 1) { able = able + may_act_in(watched, replica[i]) }
  assert(!(later_view_started && able >= W));
  sort(0, ENCLAVES - 1)
}

/* A promise that never arrives, or comes after the quorum, only ties its sender's hands. */
#define may_promise(v) (acts && !view[v].has_started && get(me, PROMISED) < v && \
                        names(view[v].table, me) && is_current(view[v].table))

inline promise(v) {
  set(me, PROMISED, v);
  set(me, UNSYNCED, 0);
#ifndef BUG_PROMISE_FORGETS_TABLE
  set(me, TABLE, get(me, TABLE) | view[v].table);
#endif
  proposed = proposed + (view[v].promises == 0);
  view[v].promises++;
  view[v].trusted_promises = view[v].trusted_promises + !get(me, SUSPICIOUS);
  view[v].has_write = view[v].has_write || get(me, HAS_WRITE);
  if
  :: elects(view[v].promises, view[v].trusted_promises) ->
     later_view_started = later_view_started || v > watched;
     later_view_lacks_write = later_view_lacks_write || (v > watched && !view[v].has_write);
     started++;
     view[v].has_started = true;
     view[v].promises = 0;
     view[v].trusted_promises = 0;
     view[v].has_write = false
  :: else
  fi;
  finish_step()
}

/* A view's table is chosen with its first promise. */
inline propose(v) {
  view[v].table = get(me, TABLE);
  do
#ifdef BUG_START_WITHOUT_TABLE
  :: view[v].table < every_restart -> view[v].table++
#else
  :: view[v].table < every_restart -> view[v].table = 2 * view[v].table + 1
#endif
  :: break
  od;
  if
  :: d_step { may_promise(v) -> promise(v) }
  :: else -> view[v].table = 0
  fi
}

/* A bare install matters only to a suspicious enclave with an election still to come. */
#define may_install(v) (is_free && started < VIEWS && may_act_in(v, me) && get(me, SUSPICIOUS))

/* The install is on disk: only then does a replica answer in the view, or its host stop counting. */
inline install(v) {
  set(me, PROMISED, v);
  set(me, TABLE, get(me, TABLE) | view[v].table);
  set(me, SUSPICIOUS, 0);
  set(me, UNSYNCED, 0);
  set(me, HAS_WRITE, v > watched);
  hosts_without_state = hosts_without_state - get(me, LOST_STATE);
  set(me, LOST_STATE, 0)
}

/* It installs the watched view if it has not yet, and appends the write. */
#define may_answer (is_free && may_act_in(watched, me) && !get(me, HAS_WRITE) && !get(me, ANSWERED) && acks < W)

inline answer(early) {
  install(watched);
  set(me, HAS_WRITE, 1);
  set(me, UNSYNCED, early);
#ifdef BUG_REJOIN_OLD_VIEW
  set(me, ANSWERED, 1);
#endif
  acks++;
  early_acks = early_acks + early;
  finish_step()
}

#ifdef BUG_REJOIN_OLD_VIEW
#define could_join_a_view true
#else
#define could_join_a_view (proposed < VIEWS) /* Only one whose table is still to be chosen. */
#endif
#define may_restart (is_free && get(me, SUCCESSOR) == 0 && restarts < RESTARTS && could_join_a_view)

/* Of all the disks that a hostile host could present, the empty one allows the most. */
inline restart(hostile) {
  next = me;
  set(next, SUSPICIOUS, 1);
  set(next, HAS_WRITE, get(me, HAS_WRITE) && !get(me, UNSYNCED));
  set(next, UNSYNCED, 0);
  set(next, LINEAGE, get(me, LINEAGE) | 1 << restarts);
  if
  :: hostile ->
     hosts_without_state = hosts_without_state + !get(me, LOST_STATE);
     set(next, LOST_STATE, 1);
     set(next, HAS_WRITE, 0);
     set(next, PROMISED, 0);
     set(next, TABLE, 0);
     set(me, LOST_STATE, 0);
     set(me, SUCCESSOR, 1 << restarts)
  :: else -> me = 0
  fi;
  restarts++;
#ifdef BUG_REJOIN_OLD_VIEW
  me = 0;
#endif
#ifdef BUG_PROMISE_NOT_SYNCED
  set(next, PROMISED, 0);
#endif
#ifdef BUG_START_WITHOUT_TABLE
  set(next, TABLE, get(next, TABLE) | get(next, LINEAGE));
#else
  set(next, TABLE, every_restart);
#endif
  replica[ENCLAVES - 1] = next;
  finish_step()
}

#define steps_in(v) \
  :: atomic { may_promise_first(v) -> propose(v) } \
  :: d_step { view[v].promises > 0 && may_promise(v) -> promise(v) } \
  :: d_step { may_install(v) -> install(v); finish_step() }
#define may_promise_first(v) (is_free && is_next(v) && get(me, PROMISED) < v && \
                              !view[v].has_started && view[v].promises == 0)

active [ENCLAVES] proctype Enclave() {
end:
  do
  steps_in(2)
#if VIEWS > 2
  steps_in(3)
#endif
#if VIEWS > 3
  steps_in(4)
#endif
#if VIEWS > 4
  steps_in(5)
#endif
  :: d_step { may_answer -> answer(0) }
  :: d_step { may_answer && early_acks < K -> answer(1) }
#if !defined(MEMORY) && !defined(IN_TURN)
  :: d_step { may_restart -> restart(false) }
#endif
  :: d_step { may_restart && hosts_without_state + !get(me, LOST_STATE) <= HOSTILE -> restart(true) }
#ifdef BUG_COUNTED_UNTIL_UNSYNCED_INSTALL
  :: d_step {
       get(me, LOST_STATE) && may_act_in(get(me, PROMISED), me) ->
       set(me, LOST_STATE, 0);
       hosts_without_state--;
       finish_step()
     }
#endif
  od
}

init {
  atomic {
    d_step {
      for (i : 0 .. N - 1) {
        set(replica[i], ALIVE, 1);
        set(replica[i], PROMISED, 1)
      }
      view[1].has_started = true
    }
    byte choice;
    select(choice : 1 .. VIEWS - 1);
    watched = choice
  }
}
