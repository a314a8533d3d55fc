"""Which enclaves may hold a cluster's keys."""

from dataclasses import dataclass

from stampede.attestation.evidence import Evidence, Kind, Refused, SgxIdentity, Tcb


@dataclass(frozen=True)
class Policy:
    """An enclave must have one of `measurements`, or one of `signers` and the `product_id`.

    The default accepts nothing.
    """

    measurements: frozenset[bytes] = frozenset()
    signers: frozenset[bytes] = frozenset()
    retired: frozenset[bytes] = frozenset()  # Measurements that nothing else can allow.
    product_id: int = 1
    min_security_version: int = 1
    accepted_tcb: frozenset[Tcb] = frozenset({Tcb.UP_TO_DATE})
    allow_debug: bool = False
    allow_simulated: bool = False  # For a dev cluster alone.

    def check_kind(self, kind: Kind) -> None:
        if kind.is_simulated and not self.allow_simulated:
            raise Refused(f"{kind} evidence proves nothing, and only a dev cluster accepts it")

    def check(self, evidence: Evidence) -> None:
        sgx = evidence.sgx
        if sgx is None:
            self.check_kind(Kind.SIMULATED)
        else:
            self._check_hardware(sgx)
        if evidence.measurement in self.retired:
            raise Refused(
                f"the measurement {evidence.measurement.hex()} was retired by an upgrade: "
                "install the new enclave"
            )
        if evidence.measurement in self.measurements:
            return
        if sgx is None or sgx.signer not in self.signers:
            signer = f", nor its signer {sgx.signer.hex()}" if sgx else ""
            raise Refused(
                f"the policy does not list the measurement {evidence.measurement.hex()}{signer}"
            )
        if sgx.product_id != self.product_id:
            raise Refused(f"the enclave is product {sgx.product_id}, not {self.product_id}")

    def _check_hardware(self, sgx: SgxIdentity) -> None:
        if sgx.debug and not self.allow_debug:
            raise Refused("the enclave is in debug mode, in which its host can read its memory")
        if sgx.security_version < self.min_security_version:
            raise Refused(
                f"the enclave's security version is {sgx.security_version}, "
                f"below the minimum of {self.min_security_version}"
            )
        if sgx.tcb is Tcb.REVOKED or sgx.tcb not in self.accepted_tcb:
            raise Refused(f"the platform is not up to date: its TCB status is {sgx.tcb.name}")
