package detect

// The kinds of alert that need code as well as rules.
const (
	kindRestartLoop   = "restart_loop"
	kindSlowRequests  = "slow_requests"
	kindErrorSpike    = "error_spike"
	kindNewError      = "new_error"
	kindSourceSilent  = "source_silent"
	kindConfigDrift   = "config_drift"
	kindRiskyConfig   = "risky_config"
	kindFleetIncident = "fleet_incident"
)

// KindPipelineStalled is raised by the pipeline about itself.
const KindPipelineStalled = "pipeline_stalled"
