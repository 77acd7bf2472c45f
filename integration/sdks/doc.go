// Package sdks makes an [agent.Model] of each vendor's SDK. It is glue to be
// copied, for those who want an SDK's credentials, routing or streaming.
// Everyone else can use [agent.Post].
package sdks
