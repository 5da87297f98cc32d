alerts:
  - kind: restart_loop
    summary: kube-apiserver keeps restarting
    likely_cause: The runs end with no fatal or shutdown line, so it is being killed from outside, by the OOM killer or a failing probe.
    next_step: Read how the previous run ended (`crictl logs --previous`, the unit's stderr), the kernel's OOM log and the probes' events.
    min_count: 3
    resolve_after: 10m
    lasting: critical
    escalates: true
    caused_by: [certificate_expired, etcd_unavailable, startup_failed, resource_exhausted, panic]
  - kind: startup_failed
    summary: kube-apiserver failed to start
    likely_cause: It exited with the error in the evidence.
    next_step: Fix what the last line before the exit names; look first at flags and files that changed recently.
    resolve_after: 10m
    escalates: true
    caused_by: [certificate_expired, etcd_unavailable, etcd_no_space, decryption_failing]
  - kind: startup_stalled
    summary: kube-apiserver is up but never becomes ready
    likely_cause: A post-start hook or an informer can't finish, usually because storage is slow or some objects can't be read.
    next_step: Run `kubectl get --raw '/readyz?verbose'` against that server and see which check remains.
    warn_minutes: 3
    warn_count: 4
    only_if_lasting: true
    escalates: true
    caused_by: [etcd_unavailable, decryption_failing, watch_cache_failing, conversion_webhook_failing]
  - kind: panic
    summary: kube-apiserver crashed
    likely_cause: A bug in the apiserver, set off by a request or by its configuration.
    next_step: Search the Kubernetes issues for the top frames of the stack, and upgrade to the latest patch release.
    resolve_after: 10m
    escalates: true
    caused_by: [resource_exhausted]
  - kind: resource_exhausted
    summary: kube-apiserver ran out of a resource
    likely_cause: A limit is too low for the load, or something leaks.
    next_step: Compare the process's usage with its limits.
    escalates: true

causes:
  start:
    - cause: bad_flag
      match: [unknown flag, unknown shorthand flag, invalid argument, flag needs an argument, unrecognized feature gate, is unknown, does not take any arguments]
      because: It was given a flag or a value that this version does not accept.
      check: Correct or remove the flag named in the evidence; upgrades often remove flags.
    - cause: port_in_use
      match: [address already in use]
      because: "Its port is already in use: another process, often an older apiserver, holds it."
      check: Find the port's owner with `ss -ltnp` and stop it.
    - cause: no_storage
      match: [storage backend, creating leases, storage factory, "Error: context deadline exceeded", "panic: context deadline exceeded", "failed: context deadline exceeded"]
      because: It gave up waiting for etcd.
      check: Check that etcd runs and that --etcd-servers and the etcd certificates are right.
    - cause: hook_failed
      match: [PostStartHook, initial IP allocation check, initial service nodePort check]
      because: A post-start hook could not finish in time, usually because etcd is slow or the node is short of CPU.
      check: Check etcd's latency and the node's CPU while the server starts.
  resource:
    - cause: out_of_memory
      match: [out of memory, cannot allocate memory]
      because: It ran out of memory.
      check: Raise its memory limit, and look for clients that list large collections without paging.
    - cause: file_descriptors
      match: [too many open files]
      because: It has too many open files and can't accept connections.
      check: Raise the limit (LimitNOFILE), and look for a client that leaks connections.
    - cause: threads
      match: [thread]
      because: It can't create more threads.
      check: Raise the pids limit of its container or unit.
    - cause: service_range
      match: [range is full]
      because: The range of Service IPs or node ports is full.
      check: Delete unused Services, or add a ServiceCIDR.
  crash:
    - cause: data_race
      match: [concurrent map]
      because: "A data race in the apiserver: concurrent access to a map."
    - cause: nil_pointer
      match: [nil pointer dereference]
      because: A nil pointer dereference. Right after a start, a bad configuration file is the usual trigger.

classes:
  - class: other_program
    about: A line of another program that shares the log.
    records: foreign
    harmless: true
    examples:
      - "Mar  3 10:00:01 cp-1 kubelet[812]: panic: boom"
  - class: rejected_input
    about: Input past one of klaxon's limits.
    records: rejected
    harmless: true
  - class: fragment
    about: The rest of a record whose first line is in another row.
    records: fragment
    harmless: true
    examples:
      - "Trace[77]: [1.2s] [1.2s] END"

  - class: flags_refused
    about: The process refused its command line and exited.
    records: [failure, log]
    match:
      - "^Error: unknown flag"
      - "^Error: unknown shorthand flag"
      - "^Error: invalid argument"
      - "^Error: flag needs an argument"
      - "^error: unknown flag"
      - "^Error: ... does not take any arguments"
      - "^command failed: unknown flag"
    causes: start
    stage: refused
    alerts: startup_failed
    conclusive: 1
    examples:
      - {line: "Error: unknown flag: --kubelet-https", cause: bad_flag}
  - class: start_certificate_invalid
    about: The process died at its start over a certificate's dates.
    records: [log, failure, crash]
    match:
      - "Unable to perform initial ... certificate has expired"
      - "PostStartHook ... certificate has expired"
      - "command failed ... certificate has expired"
      - "^Error: ... certificate has expired"
    causes: certificate
    stage: fatal
    alerts: [startup_failed, certificate_expired]
    conclusive: 1
    examples:
      - line: 'F0102 03:04:05.000000 1 hooks.go:203] PostStartHook "crd-informer-synced" failed: Get "https://[::1]:6443/api": x509: certificate has expired or is not yet valid: current time 2024-01-02T03:04:05Z is before 2025-01-01T00:00:00Z'
        cause: clock_wrong
  - class: start_failed
    about: The process gave up while starting.
    records: [log, failure, crash]
    match:
      - "^command failed"
      - 'PostStartHook " ... " failed: '
      - Unable to create storage backend
      - Error creating leases
      - error creating storage factory
      - Unable to perform initial IP allocation check
      - Unable to perform initial service nodePort check
      - "^panic: context deadline exceeded"
      - "^Error: "
      - "^error: "
    # kubectl's and the container runtime's errors, which people paste with the log.
    unless: [You must be logged in, the server doesn't have, ErrImagePull, ImagePullBackOff, "error: http2", "error: unexpected EOF"]
    causes: [start, certificate, file]
    stage: fatal
    alerts: startup_failed
    conclusive: 1
    examples:
      - {line: 'E0102 03:04:05.000000 1 run.go:74] "command failed" err="failed to listen on 0.0.0.0:6443: bind: address already in use"', cause: port_in_use}
      - {line: 'F0102 03:04:05.000000 1 instance.go:226] Error creating leases: error creating storage factory: context deadline exceeded', cause: no_storage}
      - {line: "error: open /etc/kubernetes/audit.yaml: no such file or directory", cause: missing_file}

  - class: goroutine_dump
    about: Someone asked for a goroutine dump, which ends the process.
    records: crash
    match: ["^SIGQUIT", "^SIGABRT"]
    stage: killed
    harmless: true
    examples:
      - "SIGQUIT: quit"
  - class: runtime_exhausted
    about: The Go runtime died for want of memory or threads.
    records: crash
    match: [out of memory, cannot allocate memory, thread exhaustion, failed to create new OS thread, pthread_create failed, "-thread limit"]
    causes: resource
    stage: panic
    alerts: resource_exhausted
    summary: kube-apiserver crashed for lack of a resource
    conclusive: 1
    examples:
      - {line: "fatal error: runtime: out of memory", cause: out_of_memory}
  - class: crash
    about: A panic or a fatal runtime error ended the process.
    records: crash
    causes: crash
    stage: panic
    alerts: panic
    conclusive: 1
    examples:
      - {line: "fatal error: concurrent map writes", cause: data_race}
  - class: handler_aborted
    about: Old versions end a timed-out request by a panic, which is recovered.
    match:
      - "Observed a panic ... killing connection/stream"
      - "panic serving ... killing connection/stream"
    alerts: request_timeouts
    examples:
      - 'E0102 03:04:05.000000 1 runtime.go:78] Observed a panic: &errors.errorString{s:"killing connection/stream because serving request timed out and response had been started"}'
  - class: handler_abandoned
    about: A proxied request was cut short, which Go reports as a panic.
    match: ["Observed a panic ... abort Handler", "panic serving ... abort Handler", "panic'd ... abort Handler"]
    harmless: true
    examples:
      - 'E0102 03:04:05.000000 1 runtime.go:78] Observed a panic: &errors.errorString{s:"net/http: abort Handler"} (net/http: abort Handler)'
  - class: handler_panicked
    about: Names the request that panicked. Old versions also log it for timeouts, so it proves nothing alone.
    match: "apiserver panic'd"
    examples:
      - "E0102 03:04:05.000000 1 wrap.go:39] apiserver panic'd on GET /api/v1/pods"
  - class: panic_recovered
    about: A panic in a request or a controller.
    match: [Observed a panic, "http: panic serving", "http2: panic serving", "panicked: true"]
    causes: crash
    alerts: panic
    summary: kube-apiserver panicked
    conclusive: 1
    examples:
      - {line: 'E0102 03:04:05.000000 1 panic.go:262] "Observed a panic" panic="runtime error: invalid memory address or nil pointer dereference"', cause: nil_pointer}
  - class: other_component_exit
    about: A controller in the same process, as under k3s, lost its lease.
    match: leaderelection lost
    examples:
      - "F0102 03:04:05.000000 1 controllermanager.go:294] leaderelection lost"
  - class: fatal_error
    about: Any other fatal line.
    records: log
    severity: fatal
    causes: [start, certificate, file]
    stage: fatal
    alerts: startup_failed
    summary: kube-apiserver exited with a fatal error
    conclusive: 1
    examples:
      - 'F0102 03:04:05.000000 1 plugins.go:82] Admission plugin "X" was registered twice'
  - class: limit_reached
    about: The process is at a limit of the operating system.
    match: [too many open files, cannot allocate memory]
    causes: resource
    alerts: resource_exhausted
    conclusive: 3
    examples:
      - {line: "I0102 03:04:05.000000 1 log.go:172] http: Accept error: accept tcp [::]:6443: accept4: too many open files; retrying in 1s", cause: file_descriptors}
  - class: service_range_full
    about: No Service IP or node port is left.
    match: ["range is full", "the service CIDR ... is full;", "the port range ... is full;"]
    causes: resource
    alerts: resource_exhausted
    summary: The cluster has run out of Service IPs or node ports
    examples:
      - {line: "E0102 03:04:05.000000 1 repair.go:75] failed to allocate a serviceIP: range is full", cause: service_range}

  - class: version
    about: The first sure line of every start.
    match: "^Version: v"
    files: [server.go, apiserver.go, cmd.go]
    subject: $version
    stage: start
    examples:
      - {line: "I0102 03:04:05.000000 1 server.go:150] Version: v1.30.2-eks-1", subject: v1.30.2-eks-1}
  - class: serving
    about: The secure port is open. Readiness comes later.
    match: "^Serving securely on"
    # The scheduler and the controller manager, which k3s runs in the same process.
    unless: [":10257", ":10259", ":10258"]
    subject: "securely on <*>"
    stage: serving
    examples:
      - {line: "I0102 03:04:05.000000 1 secure_serving.go:213] Serving securely on [::]:6443", subject: "[::]:6443"}
  - class: shutdown
    about: The process was asked to stop.
    match:
      - Shutting down kubernetes service endpoint reconciler
      - "^Stopped listening on"
      - "shutdown event name=ShutdownInitiated"
      - "[graceful-termination] apiserver is exiting"
      - "Received signal to terminate"
      - "Received SIGTERM or SIGINT"
    stage: shutdown
    examples:
      - 'I0102 03:04:05.000000 1 genericapiserver.go:543] "[graceful-termination] shutdown event" name="ShutdownInitiated"'
