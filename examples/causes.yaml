Maintenance: [oil leak, worn part, not lubricated]
Load handling: [load was not secured, overloaded shelf]
People: [distracted driver, lack of training]
Weather: heavy rain, wind or frost damages the site
