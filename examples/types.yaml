Earthquake: [quake, tremor, shaking]
Collapse: [collapsed, destroyed]
Casualty: [killed, died, injured]
Landslide: rocks and earth slide down a slope
Evacuation: people are moved out of a dangerous area
