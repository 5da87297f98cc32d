package envelope

// The forms whose sender can be told how to key its messages.
const (
	FormOTLP      = "OTLP"
	FormFluentBit = "Fluent Bit"
	FormFluentd   = "Fluentd"
	FormVector    = "Vector"
	FormFilebeat  = "Filebeat"
	FormOpenShift = "OpenShift"
	FormAKS       = "AKS"
	FormEKS       = "EKS"
	FormGKE       = "GKE"
)

// formOf guesses who made a JSON wrapping. It is only for telling users.
func formOf(f *fields) string {
	switch v := &f.value; {
	case v[fieldResourceLogs] != "":
		return FormOTLP
	case v[fieldByOpenShift] != "":
		return FormOpenShift
	case v[fieldAuditID] != "":
		return ""
	case v[fieldByVector] != "":
		return FormVector
	case v[fieldByFilebeat] != "":
		return FormFilebeat
	case v[fieldByFluentd] != "":
		return FormFluentd
	case v[fieldByGKE] != "":
		return FormGKE
	case v[fieldLogGroup] != "":
		return FormEKS
	case v[fieldAzureResource] != "":
		return FormAKS
	case v[fieldList] != "":
		return "" // its elements tell
	case v[fieldJournalMessage] != "":
		return "journald"
	case v[fieldShipperTime] != "" && v[fieldLog] != "":
		return FormFluentBit
	case isDockerLine(f):
		return "Docker json-file"
	}
	return "other JSON"
}
