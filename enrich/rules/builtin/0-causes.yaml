# Reasons that many kinds of failure share. The first that matches wins.
causes:
  certificate:
    - cause: clock_wrong
      match: [" is before "]
      because: The certificate is not valid yet, so a clock is probably wrong.
      check: Compare `date -u` on this node and on the one that issued the certificate, then fix time synchronisation.
    - cause: expired
      match: [certificate has expired, "tls: expired certificate", "tls: certificate expired"]
      because: A certificate has expired.
      check: Check expiry dates (`kubeadm certs check-expiration`, `openssl x509 -noout -enddate`) and renew it.
    - cause: unknown_ca
      match: [unknown authority, unknown certificate authority]
      because: The certificate is signed by an unknown CA, which the other side does not trust.
      check: Compare the issuer of the certificate with the CA bundle that the other side was given.
    - cause: wrong_name
      match: ["certificate is valid for", "certificate is not valid for any", "doesn't contain any IP SANs", legacy Common Name]
      because: The certificate does not carry the name that was dialled.
      check: Reissue the certificate with that name among its subject alternative names.
    - cause: bad_certificate
      match: ["tls: bad certificate", "tls: unknown certificate", "tls: certificate required"]
      because: The other side rejected the certificate, as expired or untrusted.
      check: Check the certificate's expiry and issuer. After a year of uptime, restart the apiserver to renew its loopback certificate.

  network:
    - cause: no_tunnel
      match: [No agent available, No backend available, failed to find Session for client, proxy error from]
      because: The tunnel into the cluster (konnectivity or the like) could not carry the call.
      check: Check that the tunnel's agents are running and can reach its server.
    - cause: no_endpoints
      match: [no endpoints available, have no addresses, MissingEndpoints]
      because: Its Service has no ready endpoints.
      check: Find out why the pods behind the Service are not ready (`kubectl get endpointslices,pods` in its namespace).
    - cause: no_service
      match: ['" not found', ServiceNotFound]
      because: "No such Service: it was not found, so it is not yet installed or was removed without its registration."
      check: Install the Service, or delete the registration that points to it.
    - cause: no_such_host
      match: [no such host, server misbehaving, name resolution]
      because: Its host name does not resolve.
      check: Look the name up from a control-plane node.
    - cause: refused
      match: [connection refused]
      because: "The connection was refused: nothing listens at its address."
    - cause: unreachable
      match: [no route to host, network is unreachable, host is down, operation not permitted]
      because: There is no route to it from the control plane.
      check: Check routes and firewalls between the control plane and that address.
    - cause: timed_out
      match: [deadline exceeded, i/o timeout, Client.Timeout, timed out, handshake timeout]
      because: "The call timed out: it is overloaded or hung, or a firewall drops the packets."
    - cause: reset
      match: [connection reset, ": EOF", broken pipe, connection lost]
      because: "The connection was reset: the other side crashed or restarted."
    - cause: denied
      match: [": 401", ": 403", Unauthorized, Forbidden]
      because: It refuses the apiserver's credentials.
      check: Check the client certificate or token that the apiserver presents, and what that identity may do.
    - cause: unavailable
      match: [": 503", ": 502", ": 500", service unavailable, unable to handle the request]
      because: It answers with a server error.

  file:
    - cause: disk_full
      match: [no space left on device, disk quota exceeded]
      because: The disk is full.
      check: Free space on the file system named in the error.
    - cause: permission_denied
      match: [permission denied, read-only file system]
      because: Permission to a file or socket is denied.
      check: Check the owner, mode, mount options and SELinux label of the path in the error.
    - cause: missing_file
      match: [no such file or directory]
      because: A file or socket that it needs does not exist.
      check: Check the path in the error, and that it is mounted into the apiserver's container.
