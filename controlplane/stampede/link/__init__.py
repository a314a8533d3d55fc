"""The control plane's API: lines over TLS 1.3, with a certificate at each end.

Every connection is dialled to the control plane, and its first line says what it is for:

    {"op": "attest", "version": 1, "replica": N}   a replica's host, for one attestation
    {"op": "link", "version": 1}                   any host, which from then on only answers
    {"op": "command", "version": 1, "name": ...}   the operator, for one command
"""

VERSION = 1
SERVER_NAME = "controlplane"
