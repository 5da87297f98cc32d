package envelope

// field is something that a JSON wrapping may say. Within a group, the
// earlier is trusted more.
type field uint8

const (
	_ field = iota // The zero value is no field.

	fieldLog
	fieldMessage
	fieldJournalMessage

	fieldNode
	fieldHostname
	fieldHost // may be the shipper's own pod

	fieldTime
	fieldTimestamp
	fieldShipperTime

	fieldCluster
	fieldAzureResource
	fieldLogGroup
	fieldLogStream
	fieldPod
	fieldFilePath
	fieldContainer
	fieldSyslogTag
	fieldUnit
	fieldStream
	fieldPartial
	fieldMessageType
	fieldList
	fieldResourceLogs
	fieldSeverity
	fieldSourceFile
	fieldSourceLine
	fieldAPIVersion
	fieldAuditID
	fieldAuditStage
	fieldNativeTime
	fieldNativeMessage
	fieldDockerAttrs
	fieldByVector
	fieldByFilebeat
	fieldByFluentd
	fieldByOpenShift
	fieldByGKE
	fieldCount
)

var knownPaths = map[field][]string{
	fieldLog:            {"log", "properties.log", "jsonPayload.log", "textPayload"},
	fieldMessage:        {"message", "jsonPayload.message", "Message", "body"},
	fieldJournalMessage: {"MESSAGE", "jsonPayload.MESSAGE"},
	fieldNode: {
		"kubernetes.host", "kubernetes.pod_node_name", "kubernetes.node.name", "kubernetes.node_name",
		"k8s.node.name", "_HOSTNAME", "properties.pod", "PodName",
	},
	fieldHostname:    {"hostname", "HOSTNAME"},
	fieldHost:        {"host", "host.name"},
	fieldTime:        {"time", "__REALTIME_TIMESTAMP", "TimeGenerated"},
	fieldTimestamp:   {"timestamp"},
	fieldShipperTime: {"@timestamp", "date"},
	fieldCluster: {
		"cluster", "cluster_name", "kubernetes.cluster_name", "k8s.cluster.name", "orchestrator.cluster.name",
		"resource.labels.cluster_name", "openshift.cluster_id", "fields.cluster",
	},
	fieldAzureResource: {"resourceId", "_ResourceId"},
	fieldLogGroup:      {"logGroup"},
	fieldLogStream:     {"logStream", "logStreamName"},
	fieldPod:           {"kubernetes.pod_name", "kubernetes.pod.name", "k8s.pod.name"},
	fieldFilePath:      {"file", "log.file.path", "path"},
	fieldContainer: {
		"kubernetes.container_name", "kubernetes.container.name", "k8s.container.name", "CONTAINER_NAME",
		"resource.labels.component_name", "resource.labels.container_name", "category", "Category",
	},
	fieldSyslogTag:     {"SYSLOG_IDENTIFIER", "appname", "ident", "syslog.identifier"},
	fieldUnit:          {"_SYSTEMD_UNIT", "systemd.unit"},
	fieldStream:        {"stream", "properties.stream", "kubernetes.container_iostream", "log.iostream"},
	fieldPartial:       {"_p", "logtag", "_partial", "partial_message", "CONTAINER_PARTIAL_MESSAGE"},
	fieldMessageType:   {"messageType"},
	fieldList:          {"records", "logEvents", "events", "items"},
	fieldResourceLogs:  {"resourceLogs", "resource_logs"},
	fieldSeverity:      {"severity"},
	fieldSourceFile:    {"sourceLocation.file"},
	fieldSourceLine:    {"sourceLocation.line"},
	fieldAPIVersion:    {"apiVersion"},
	fieldAuditID:       {"auditID"},
	fieldAuditStage:    {"stage"},
	fieldNativeTime:    {"ts"},
	fieldNativeMessage: {"msg"},
	fieldDockerAttrs:   {"attrs"},
	fieldByVector:      {"source_type"},
	fieldByFilebeat:    {"@metadata"},
	fieldByFluentd:     {"docker"},
	fieldByOpenShift:   {"log_type"},
	fieldByGKE:         {"logName"},
}

// target is what to do with the value at a path.
type target struct {
	field  field
	parent bool  // a longer path begins with this one
	mapped []int // the user's paths that end here
}

// Paths is the table of JSON paths worth reading. Paths are joined with dots,
// so nested and flattened keys read alike. It is immutable.
type Paths struct {
	targets map[string]*target
	mapped  int
}

// NewPaths returns the built-in paths plus the user's, whose values an
// Unwrapper reports in Mapped, in the same order.
func NewPaths(mapped []string) *Paths {
	p := &Paths{targets: map[string]*target{}, mapped: len(mapped)}
	for field, paths := range knownPaths {
		for _, path := range paths {
			p.add(path).field = field
		}
	}
	for i, path := range mapped {
		end := p.add(path)
		end.mapped = append(end.mapped, i)
	}
	return p
}

func (p *Paths) add(path string) *target {
	for i := range path {
		if path[i] == '.' {
			p.at(path[:i]).parent = true
		}
	}
	return p.at(path)
}

func (p *Paths) at(path string) *target {
	if p.targets[path] == nil {
		p.targets[path] = &target{}
	}
	return p.targets[path]
}
