"""Throwaway certificates for 127.0.0.1."""

import subprocess


def issue(directory, name, authority=None):
    """The paths of a new certificate and of its key. Without an authority it is one itself."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
    if authority:
        command += ["-CA", authority[0], "-CAkey", authority[1]]
        command += ["-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-addext", "basicConstraints=CA:FALSE"]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
