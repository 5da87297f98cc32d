package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

// Finding is a risky setting. Flag has no leading dashes.
type Finding struct {
	Flag    string `json:"flag"`
	Value   string `json:"value"`
	Message string `json:"message"`
}

// setting is the latest value that a node logged for a flag.
type setting struct {
	value string
	time  time.Time
}

// loadedPlugins is the pseudo-flag for the admission plugins that a server
// says it loaded, which it does at any verbosity.
const loadedPlugins = "(mutating plugins)"

// watchedFlags are those that a check reads. True means that all the servers
// of a cluster must agree on it.
var watchedFlags = map[string]bool{
	"anonymous-auth": true, "audit-log-maxage": false, "audit-log-maxbackup": false, "audit-log-maxsize": false,
	"audit-log-path": false, "audit-policy-file": true, "audit-webhook-config-file": false, "authorization-config": true,
	"authorization-mode": true, "basic-auth-file": false, "client-ca-file": false, "disable-admission-plugins": true,
	"enable-admission-plugins": true, "encryption-provider-config": true, "etcd-cafile": false, "etcd-servers": false,
	"experimental-encryption-provider-config": false, "insecure-bind-address": false, "insecure-port": false,
	"kubelet-certificate-authority": false, "kubelet-https": false, "profiling": false, "service-account-lookup": true,
	"tls-min-version": true, "token-auth-file": false, "v": false,

	"allow-privileged": true, "api-audiences": true, "etcd-prefix": true, "feature-gates": true, "oidc-client-id": true,
	"oidc-issuer-url": true, "runtime-config": true, "service-account-issuer": true, "service-cluster-ip-range": true,
	"service-node-port-range": true, "max-requests-inflight": true, "max-mutating-requests-inflight": true,
}

func (n *node) addSetting(s *schemas.Signal, copies *copies) {
	var value string
	name := s.Subject
	mustAgree, watched := watchedFlags[name]
	switch {
	case s.Class == schemas.ClassAdmissionPlugins && name == "mutating":
		name, value = loadedPlugins, text.After(s.Sample, ' ')
	case watched:
		_, value, _ = strings.Cut(text.FirstLine(text.Head(s.Sample, schemas.SampleBytes)), "=")
	default:
		return
	}
	name, value = copies.of(name), copies.of(strings.Trim(value, `"[].`))
	if mustAgree {
		n.rememberSetting(name, copies.of(inOrder(name, value)), s.Last)
	}
	if n.settings == nil {
		n.settings = map[string]setting{}
	}
	if known, ok := n.settings[name]; !ok || !s.Last.Before(known.time) {
		n.settings[name] = setting{value, s.Last}
	}
}

// flags are the settings of one run.
type flags map[string]string

// flags returns the settings of the node's latest run. Flags are logged just
// before the version.
func (n *node) flags() flags {
	var since time.Time
	if run := n.configuredRun(); run != nil {
		since = run.Time.Add(-time.Minute)
	}
	current := flags{}
	for name, s := range n.settings {
		if s.time.After(since) {
			current[name] = s.value
		}
	}
	return current
}

// unset reports whether the flag was logged, and is empty.
func (f flags) unset(name string) bool {
	value, logged := f[name]
	return logged && value == ""
}

func (f flags) lists(name, item string) bool {
	for listed := range strings.SplitSeq(f[name], ",") {
		if listed == item {
			return true
		}
	}
	return false
}

func (f flags) number(name string) int {
	number, _ := text.Number(f[name], 0)
	return int(number)
}

var checks = []struct {
	flag    string
	risky   func(f flags) bool
	message string
}{
	{"insecure-port", func(f flags) bool { return f.number("insecure-port") > 0 },
		"The insecure port is open: whoever reaches it has full access, with no authentication. Set it to 0."},
	{"authorization-mode", func(f flags) bool {
		return f.lists("authorization-mode", "AlwaysAllow") && f["authorization-config"] == ""
	}, "AlwaysAllow lets every authenticated client do anything. Use Node,RBAC."},
	{"authorization-mode", func(f flags) bool {
		return f["authorization-mode"] != "" && f["authorization-config"] == "" && !f.lists("authorization-mode", "AlwaysAllow") &&
			(!f.lists("authorization-mode", "RBAC") || !f.lists("authorization-mode", "Node"))
	}, "The Node or the RBAC authorizer is missing. Use Node,RBAC."},
	{"v", func(f flags) bool { return f.number("v") >= 7 },
		"At this verbosity the log holds request headers, and from 8 their bodies, with tokens and Secrets. Use 2."},
	{"audit-policy-file", func(f flags) bool {
		return f.unset("audit-policy-file") && f["audit-log-path"]+f["audit-webhook-config-file"] != ""
	}, "An audit log is set up but has no policy file, so it records nothing."},
	{"audit-log-path", func(f flags) bool { return f.unset("audit-log-path") && f["audit-webhook-config-file"] == "" },
		"There is no audit log, so nothing records who did what."},
	{"audit-log-maxage", func(f flags) bool {
		return len(f["audit-log-path"]) > 1 && f.number("audit-log-maxage") > 0 && f.number("audit-log-maxage") < 30
	}, "Audit logs are kept for less than 30 days."},
	{"encryption-provider-config", func(f flags) bool {
		return f.unset("encryption-provider-config") && f["experimental-encryption-provider-config"] == ""
	}, "There is no encryption at rest: Secrets are readable in etcd and its backups."},
	{"enable-admission-plugins", func(f flags) bool {
		if f[loadedPlugins] != "" {
			return !f.lists(loadedPlugins, "NodeRestriction")
		}
		_, logged := f["enable-admission-plugins"]
		return logged && !f.lists("enable-admission-plugins", "NodeRestriction")
	}, "NodeRestriction is not enabled, so a kubelet can change other nodes and their pods."},
	{"enable-admission-plugins", func(f flags) bool { return f.lists("enable-admission-plugins", "AlwaysAdmit") },
		"AlwaysAdmit is enabled; it admits every request."},
	{"disable-admission-plugins", func(f flags) bool {
		return f.lists("disable-admission-plugins", "ServiceAccount") || f.lists("disable-admission-plugins", "NamespaceLifecycle")
	}, "The ServiceAccount or NamespaceLifecycle admission plugin is disabled."},
	{"profiling", func(f flags) bool { return f["profiling"] == "true" },
		"Profiling is on, which exposes the server's internals and can be used to load it. Set it to false."},
	{"anonymous-auth", func(f flags) bool { return f["anonymous-auth"] == "true" },
		"Anonymous requests are accepted, so RBAC alone keeps strangers out."},
	{"token-auth-file", func(f flags) bool { return f["token-auth-file"] != "" },
		"Static tokens are in use. They lie in clear text and never expire."},
	{"basic-auth-file", func(f flags) bool { return f["basic-auth-file"] != "" },
		"Static passwords are in use. They lie in clear text and never expire."},
	{"service-account-lookup", func(f flags) bool { return f["service-account-lookup"] == "false" },
		"Tokens of deleted service accounts stay valid."},
	{"kubelet-certificate-authority", func(f flags) bool { return f.unset("kubelet-certificate-authority") },
		"Kubelets' certificates are not verified, so logs and exec can be intercepted."},
	{"kubelet-https", func(f flags) bool { return f["kubelet-https"] == "false" }, "Kubelets are called over plain HTTP."},
	{"etcd-servers", func(f flags) bool {
		return slices.ContainsFunc(strings.Split(f["etcd-servers"], ","), func(url string) bool {
			return strings.HasPrefix(url, "http://") && !strings.Contains(url, "//127.") && !strings.Contains(url, "//localhost")
		})
	}, "etcd is reached across the network without TLS."},
	{"tls-min-version", func(f flags) bool {
		return f["tls-min-version"] == "VersionTLS10" || f["tls-min-version"] == "VersionTLS11"
	}, "TLS versions before 1.2 are accepted."},
}

// findings returns the node's risky settings, worst first, one for each flag.
func (n *node) findings() (found []Finding) {
	f := n.flags()
	for _, check := range checks {
		if !check.risky(f) {
			continue
		}
		if last := len(found) - 1; last >= 0 && found[last].Flag == check.flag {
			found[last].Message += " " + check.message
		} else {
			found = append(found, Finding{check.flag, f[check.flag], check.message})
		}
	}
	return found
}

// Findings returns the risky settings of every node's latest run.
func (d *Detector) Findings() []Finding {
	all := []Finding{}
	for _, name := range slices.Sorted(maps.Keys(d.clusters)) {
		for _, n := range d.clusters[name].sortedNodes() {
			for _, finding := range n.findings() {
				all = appendNew(all, finding)
			}
		}
	}
	return all
}

func (c *cluster) sortedNodes() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
}
