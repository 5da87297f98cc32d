package sink

// Layout says how the tables are laid out.
type Layout struct{}

// processes is the table of the queries that run wherever rows may be stored.
func (c *ClickHouse) processes() string { return "system.processes" }
