"""Ways to weaken the protocols, each as exact edits of the real code.

Each removes one rule, and every other guard that enforces the same rule. The named scenario of
tests/unit/sim must then break a safety check of the simulator.
"""

from dataclasses import dataclass

PROTOCOLS = "enclave/protocols"
COMMON = "enclave/protocols/common"
ORDERED = "enclave/protocols/ordered"


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Fault:
    scenario: str
    edits: tuple[Edit, ...]


def fault(scenario, *edits):
    return Fault(scenario, tuple(Edit(*edit) for edit in edits))


FAULTS = {
    # Rule 2: every follower votes, and the leader with any F of them commits.
    "any-majority-is-fast": fault(
        "MajorityOutsideTheFastSetAnswers",
        (
            f"{ORDERED}/normal_case.cc",
            "fast_(core.view.is_fast(core.self.id))",
            "fast_(core.view.sequenced())",
        ),
        (
            "host/client/core/commit_rule.cc",
            "return std::all_of(head.fast_set.begin(), head.fast_set.end(), agrees);",
            """size_t copies = 1;
            for (const auto& cast : votes) copies += agrees(cast.first);
            return copies >= head.fast_set.size();""",
        ),
    ),
    # Rule 5: F+1 promises elect, however many are suspicious.
    "plain-majority": fault(
        "RolledBackFollowerJoinsADeposedLeader",
        (f"{COMMON}/polling.cc", "elects(willing, suspicious)", "elects(willing, 0)"),
        (f"{COMMON}/candidate.cc", "elects(promised, suspicious)", "elects(promised, 0)"),
    ),
    # Rule 5: a replica promises to a candidate whose table is older than its own. The shield and
    # the acceptor both consult the table, so taking the sender's word for it disarms both.
    "ignore-incarnations": fault(
        "SupersededCloneLeadsAView",
        (
            "enclave/shield/shield.cc",
            "known_.learn(Member{{}, sender, context.incarnation});",
            """const Member told{{}, sender, context.incarnation};
            const_cast<Member&>(known_[*from]) = told;
            const_cast<Member&>(*find_member(known_.table(), sender)) = told;""",
        ),
    ),
    # Rule 5: promising does not adopt the candidate's table, and nor does its poll.
    "promise-forgets-table": fault(
        "SupersededCloneLeadsAView",
        (f"{COMMON}/acceptor.cc", "core_.known.learn(poll.table);", ""),
        (
            f"{COMMON}/acceptor.cc",
            "core_.known.learn(prepare.table);",
            "Incarnations merged = core_.known; merged.learn(prepare.table);",
        ),
        (
            f"{COMMON}/acceptor.cc",
            "core_.known.agrees_with(prepare.table)",
            "merged.agrees_with(prepare.table)",
        ),
        (f"{COMMON}/core.cc", "  known.learn(table);", ""),
    ),
    # Rule 6: a new incarnation is told its own number, and nobody else's.
    "start-without-table": fault(
        "ClonesLeftAsleepAtDifferentTimesWakeAndFormAQuorum",
        (
            f"{COMMON}/core.cc",
            "index(known.index_of(",
            """known([&] {
              Table table = config.directive.members;
              for (Member& member : table) {
                if (member.id != config.self) member.incarnation = Incarnation{1};
              }
              return table;
            }(), config.directive.last_replica),
            index(known.index_of(""",
        ),
    ),
    # Rule 6: a new incarnation resumes a view that does not name it. A leader offers its view only
    # once, so here the follower takes it from its disk.
    "rejoin-old-view": fault(
        "RolledBackFollowerJoinsADeposedLeader",
        (
            f"{COMMON}/view_change.cc",
            "view.number < core.promised || !named",
            "view.number < core.promised",
        ),
        (
            f"{ORDERED}/views.cc",
            "if (!core.leads(sync.view, from)) return;",
            """if (!core.leads(sync.view, from)) return;
            if (core.suspicious && sync.view == core.promised && sync.view == core.view.number) {
              install(View(core.view), {core.log.point(core.synced)});
            }""",
        ),
    ),
    # Rule 4: a follower whose log differs from the leader's cuts it back within the view.
    "truncate-within-view": fault(
        "DivergedFollowerIsRolledBackToItsOldLog",
        (
            f"{ORDERED}/follower_sync.cc",
            "diverged_ = ack_due_ = true;",
            """core_.log.truncate_after(core_.synced);
            core_.journal.installed(core_.log.point(core_.synced), std::nullopt);
            normal_.window() = Window(raw(core_.synced), core_.tuning.window_slots);""",
        ),
    ),
    # Rule 5: the longest log wins, whether or not it extends the longest synced prefix.
    "longest-log-wins": fault(
        "LongestLogContradictsASlowCommit",
        (f"{COMMON}/log_choice.cc", " || extends(*promise, choice.synced) != true", ""),
    ),
    # Rule 5: a view starts with the synced prefix alone.
    "drop-unsynced-tail": fault(
        "FastCommitOutlivesALeaderThatNeverSyncedIt",
        (f"{COMMON}/log_choice.cc", "extends(*promise, choice.synced) != true", "true"),
    ),
    # Membership: the voters go from one roster straight to the next.
    "no-joint-view": fault(
        "LeaderRemovesFollowersThatPromiseAndNeverInstall",
        (
            f"{COMMON}/candidate.cc",
            "? *next : choice.voters;",
            "? Voters{next->next.value_or(next->now)} : choice.voters;",
        ),
    ),
    # Membership: a step is taken from a view that no quorum has installed.
    "step-from-any-view": fault(
        "LeaderRemovesFollowersThatPromiseAndNeverInstall",
        (f"{COMMON}/candidate.cc", "choice.installed == core_.established ?", "true ?"),
        (f"{COMMON}/candidate.cc", "next && are_ready(core_, *next, caught_up(choice))", "next"),
    ),
    # Membership: a roster that the control plane has ended may still elect.
    "old-roster-elects": fault(
        "HostRollsBackToWhenItWasTheOnlyReplica",
        (f"{COMMON}/acceptor.cc", "          core_.directive.roster.number};", "{}};"),
        (f"{COMMON}/acceptor.cc", "promise.oldest_roster = core_.directive.roster.number;", ""),
    ),
    # Raft and chain replication: a read needs no quorum's word that the term still stands.
    "unconfirmed-read": fault(
        "OldTailIsAskedToRead",
        (
            f"{PROTOCOLS}/runtime/runtime.cc",
            "duties_->reads.after_confirming(record);",
            "answers_.to_read(record);",
        ),
    ),
    # AllConcur: suspicion is never false, so a member's own set decides the round.
    "perfect-failure-detector": fault(
        "AllConcurMemberSuspectsAllOthers",
        (f"{PROTOCOLS}/allconcur/allconcur.cc", " || !runtime_.commits(voters_for(row.vote))", ""),
    ),
    # ABD: any majority is a read quorum, however many of it have restarted.
    "registers-plain-majority": fault(
        "RolledBackRegistersMeetOnesThatMissedAWrite",
        (f"{PROTOCOLS}/runtime/runtime.cc", "elects(heard, doubted)", "elects(heard, 0)"),
    ),
    # ABD: a read never writes back.
    "no-write-back": fault(
        "HalfWrittenRegisterIsReadAndItsHolderLost",
        (
            f"{PROTOCOLS}/abd/coordinator.cc",
            "runtime_.commits(item.holders | bit(runtime_.self()))",
            "true",
        ),
    ),
}
