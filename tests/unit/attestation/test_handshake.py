"""The control plane's checks, against a host played here. No SGX quote in this file is real."""

import struct
from dataclasses import dataclass, field, replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from stampede.attestation import (
    ClusterSettings,
    Handshake,
    Kind,
    Policy,
    Provision,
    Refused,
    Tcb,
)
from stampede.attestation.credentials import raw_key
from stampede.attestation.handshake import host_statement
from stampede.attestation.sealing import Claims
from stampede.attestation.sgx import VERIFIER, read_sgx_claims, verify_sgx
from stampede.decisions import Roster
from stampede.directives import Directive
from stampede.errors import StampedeError
from stampede.keys import DiskKey, Generation, TrafficKeys
from stampede.programs import find_program

OWNER = Ed25519PrivateKey.generate()
HOST_KEYS = {replica: Ed25519PrivateKey.generate() for replica in (0, 1)}
HOSTS = {replica: raw_key(key.public_key()) for replica, key in HOST_KEYS.items()}
MEASUREMENT, SIGNER = b"m" * 32, b"s" * 32
DEV = Policy(measurements=frozenset({MEASUREMENT}), allow_simulated=True)
REAL = Policy(signers=frozenset({SIGNER}), min_security_version=3)
HELLO = {"op": "attest", "version": 1, "replica": 0}


@dataclass
class Host:
    """Honest by default."""

    kind: str = "simulated"
    measurement: bytes = MEASUREMENT
    signs_as: int = 0
    enclave_key: bytes = raw_key(X25519PrivateKey.generate().public_key())
    false_claims: dict = field(default_factory=dict)

    def answer(self, handshake):
        nonce = bytes.fromhex(handshake.challenge(HELLO)["nonce"])
        claims = Claims(nonce, self.enclave_key, raw_key(OWNER.public_key()))
        evidence = self.measurement + replace(claims, **self.false_claims).encode()
        statement = host_statement(0, nonce, self.enclave_key, evidence)
        return {
            "kind": self.kind,
            "evidence": evidence.hex(),
            "enclave_key": self.enclave_key.hex(),
            "host_signature": HOST_KEYS[self.signs_as].sign(statement).hex(),
        }


def attest(host, policy=DEV):
    handshake = Handshake(OWNER, policy, HOSTS)
    return handshake.verify(host.answer(handshake))


def attest_sgx(policy=REAL, **changes):
    """With the claims that the SDK's verifier would give, at the widths that it gives them."""

    def verifier(evidence):
        claims = {
            "unique_id": evidence[:32],
            "custom_claims_buffer": evidence[32:],
            "signer_id": SIGNER,
            "product_id": struct.pack("<H14x", 1),
            "security_version": struct.pack("<I", 3),
            "attributes": struct.pack("<Q", 2),
            "tcb_status": struct.pack("<I", Tcb.UP_TO_DATE),
        } | changes
        return read_sgx_claims({name: value for name, value in claims.items() if value})

    handshake = Handshake(OWNER, policy, HOSTS, verifier)
    return handshake.verify(Host("sgx").answer(handshake))


def test_one_attestation_seals_one_provision_for_its_own_replica():
    attested = attest(Host())
    assert (attested.replica, attested.kind) == (0, Kind.SIMULATED)
    secret = b"k" * 32
    keys = [TrafficKeys(Generation(), secret, secret, secret)]
    directive = Directive(1, keys, 1, DiskKey(1, secret), [], {0: 1}, 0, {}, Roster(1, (0,), 0, 0))
    provision = Provision(ClusterSettings(group=1), 0, secret, directive)
    with pytest.raises(ValueError, match="replica 0 attested"):
        attested.seal(replace(provision, replica=1))
    assert secret.hex() not in attested.seal(provision)["provision"]
    assert "kkkk" not in repr(provision)
    with pytest.raises(RuntimeError):
        attested.seal(provision)


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        (Host(measurement=b"x" * 32), "does not list the measurement 7878"),
        (Host(signs_as=1), "the host enrolled as replica 0 did not sign"),
        (Host(false_claims={"nonce": bytes(32)}), "wrong nonce"),
        (Host(false_claims={"owner": bytes(32)}), "another owner"),
        (Host(false_claims={"enclave_key": bytes(32)}), "another key"),
        (Host(enclave_key=bytes(32)), "not a usable X25519 key"),
        (Host(measurement=b""), "no claims"),
        (Host(kind="tdx"), "unknown kind"),
    ],
)
def test_a_dishonest_host_is_refused_with_the_reason(host, reason):
    with pytest.raises(Refused, match=reason):
        attest(host)


def test_a_recorded_answer_counts_neither_on_its_connection_nor_on_another():
    handshake = Handshake(OWNER, DEV, HOSTS)
    recorded = Host().answer(handshake)
    handshake.verify(recorded)
    with pytest.raises(Refused, match="evidence counts once"):
        handshake.verify(recorded)
    handshake.challenge(HELLO)
    with pytest.raises(Refused, match="did not sign this answer to this challenge"):
        handshake.verify(recorded)


@pytest.mark.parametrize("kind", ["simulated", "openenclave-simulation"])
def test_only_a_dev_cluster_accepts_simulated_evidence(kind):
    assert attest(Host(kind)).kind == kind
    with pytest.raises(Refused, match="only a dev cluster"):
        attest(Host(kind), replace(DEV, allow_simulated=False))


def test_a_retired_measurement_is_refused_whatever_else_allows_it():
    for attempt, policy in ((lambda it: attest(Host(), it), DEV), (attest_sgx, REAL)):
        with pytest.raises(Refused, match="was retired"):
            attempt(replace(policy, retired=frozenset({MEASUREMENT})))


def test_a_stranger_gets_no_challenge():
    with pytest.raises(Refused, match="no host is enrolled as replica 2"):
        Handshake(OWNER, DEV, HOSTS).challenge(HELLO | {"replica": 2})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.binary().map(bytes.hex),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=3,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["kind", "evidence", "enclave_key", "host_signature", None]), JSON)
def test_any_other_json_is_a_refusal_and_no_crash(name, junk):
    handshake = Handshake(OWNER, DEV, HOSTS)
    with pytest.raises(Refused):
        handshake.challenge(junk)
    answer = Host().answer(handshake)
    with pytest.raises(Refused):
        handshake.verify(answer | {name: junk} if name else junk)


def test_hardware_passes_by_signer_or_by_measurement():
    assert attest_sgx().kind is Kind.SGX
    by_measurement = Policy(measurements=frozenset({MEASUREMENT}))
    assert attest_sgx(by_measurement, signer_id=bytes(32)).measurement == MEASUREMENT
    with pytest.raises(Refused, match="does not list"):
        attest_sgx(Policy())


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"signer_id": b"x" * 32}, "nor its signer 7878"),
        ({"product_id": struct.pack("<H14x", 2)}, "product 2, not 1"),
        ({"security_version": struct.pack("<I", 2)}, "is 2, below the minimum of 3"),
        ({"attributes": struct.pack("<Q", 3)}, "debug mode"),
        ({"tcb_status": struct.pack("<I", 1)}, "OUT_OF_DATE"),
        ({"tcb_status": struct.pack("<I", 5)}, "SW_HARDENING_NEEDED"),
        ({"tcb_status": struct.pack("<I", 0xFFFFFFFF)}, "TCB status is unknown"),
        ({"tcb_status": None}, "lacks the claim 'tcb_status'"),
    ],
)
def test_hardware_that_falls_short_is_refused_with_the_reason(claims, reason):
    with pytest.raises(Refused, match=reason):
        attest_sgx(**claims)


def test_a_policy_may_accept_more_platforms_but_never_a_revoked_one():
    lenient = replace(REAL, accepted_tcb=frozenset(Tcb))
    assert attest_sgx(lenient, tcb_status=struct.pack("<I", Tcb.SW_HARDENING_NEEDED))
    with pytest.raises(Refused, match="REVOKED"):
        attest_sgx(lenient, tcb_status=struct.pack("<I", Tcb.REVOKED))


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (MEASUREMENT + bytes(97), "the quote is truncated"),
        (b"\xff" * 5000, "OE_(INVALID_PARAMETER|QUOTE_PROVIDER_LOAD_ERROR)"),
    ],
    ids=["simulated", "junk"],
)
def test_the_sdks_verifier_refuses_what_is_no_quote(evidence, reason):
    try:
        find_program(VERIFIER)
    except StampedeError:
        pytest.skip("Open Enclave is not installed")
    with pytest.raises(Refused, match=f"does not verify: {reason}"):
        verify_sgx(evidence)
