"""Verifies SGX ECDSA evidence with Open Enclave's host verifier, in a process of its own."""

import subprocess
from collections.abc import Mapping

from stampede.attestation.evidence import Evidence, Refused, SgxIdentity, Tcb
from stampede.errors import StampedeError
from stampede.programs import find_program

VERIFIER = "stampede-verify-sgx"
_TIMEOUT_SECONDS = 20
_DEBUG_ATTRIBUTE = 1


def verify_sgx(evidence: bytes) -> Evidence:
    """Checks the quote's signatures and collateral. Who made it is for the policy to judge."""
    try:
        program = find_program(VERIFIER)
    except StampedeError:
        raise Refused(
            "the control plane cannot verify SGX evidence: it was built without Open Enclave"
        ) from None
    try:
        done = subprocess.run(
            [program], input=evidence, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise Refused("the SGX verifier timed out: is the collateral service reachable?") from None
    if done.returncode != 0:
        lines = done.stderr.decode(errors="replace").splitlines() or ["the verifier crashed"]
        raise Refused(f"the SGX evidence does not verify: {lines[-1]}")
    # The SDK logs to standard output too.
    rows = (line.split(" ") for line in done.stdout.decode(errors="replace").splitlines())
    return read_sgx_claims({row[1]: bytes.fromhex(row[2]) for row in rows if row[0] == "claim"})


def read_sgx_claims(claims: Mapping[str, bytes]) -> Evidence:
    """From the claims of `oe_verify_evidence`, by their names in the SDK."""

    def number(name: str) -> int:
        return int.from_bytes(claims[name], "little")

    try:
        identity = SgxIdentity(
            signer=claims["signer_id"],
            product_id=number("product_id"),
            security_version=number("security_version"),
            debug=bool(number("attributes") & _DEBUG_ATTRIBUTE),
            tcb=Tcb(number("tcb_status")),
        )
        return Evidence(claims["unique_id"], claims["custom_claims_buffer"], identity)
    except KeyError as missing:
        raise Refused(f"the SGX evidence lacks the claim {missing}") from None
    except ValueError:
        raise Refused("the platform's TCB status is unknown") from None
