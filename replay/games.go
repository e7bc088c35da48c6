package replay

import (
	"playtap/replay/internal/opencityscript"
	"playtap/replay/internal/postalscript"
	"playtap/replay/internal/script"
)

// games is the list of games, each with its part of the server's settings.
func games(server ServerSettings) script.Games {
	return script.Games{
		opencityscript.Game{Settings: server.openCity()},
		postalscript.Game{Settings: server.postal()},
	}
}

func (s ServerSettings) openCity() opencityscript.Settings {
	return opencityscript.Settings{Capacity: s.Capacity, MinVersion: s.MinVersion, Mode: s.Mode, Map: s.Map, Description: s.Description}
}

func (s ServerSettings) postal() postalscript.Settings {
	return postalscript.Settings{HostName: s.HostName}
}
