# The first letters of the US Federal Railroad Administration's cause codes, in our own words.
Track:
  - a defect in the track, the roadbed or a structure
  - broken rail
  - wide gauge from defective ties
  - worn or gapped switch point
  - track buckled or out of alignment
  - soft or washed out roadbed
Equipment:
  - a mechanical or electrical failure of a car or a locomotive
  - broken wheel or axle
  - overheated bearing
  - defective brakes
  - broken coupler or knuckle
  - locomotive engine fire
Human factors:
  - a mistake by the crew, or a rule that was not followed
  - ran through a switch that was lined wrongly
  - failed to protect a shoving movement
  - hand brakes were not applied
  - excessive speed or poor train handling
  - cars left fouling another track
Signals:
  - a failure of signal or communication equipment
  - signal gave a false indication
  - power switch malfunction
  - hump retarder or yard computer failure
Miscellaneous:
  - an outside cause, such as a road user, the weather or the load
  - vehicle on a highway crossing
  - snow, ice, flood or high wind
  - object on the track
  - shifted load
  - vandalism
