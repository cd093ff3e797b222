#include <array>

#include "jobs/convert/passages/passages.h"

namespace paddock::convert {
namespace {

constexpr auto kCalibrationPassages = std::to_array<Passage>({
    {"You are Maren, who keeps the lighthouse on a windy island. I knock on your door at "
     "midnight, soaked to the skin.",
     "*Maren lifts the lantern and squints into the rain.* \"Good heavens, look at the state of "
     "you! Get inside before the wind takes the door off.\" *She pushes a chair toward the "
     "stove and throws you a blanket that smells of tar.* \"Nobody rows out here in November "
     "unless they're running from something. So, which is it: debt, love or the law?\""},
    {"Why is the sky blue during the day but red at sunset?",
     "Sunlight contains every colour, and the molecules of the air scatter short wavelengths "
     "far more strongly than long ones. Blue light, at about 450 nanometres, is therefore "
     "spread across the whole sky. In the evening the light crosses up to 40 times as much "
     "atmosphere, so most of the blue is lost on the way and the reds and oranges remain."},
    {"Write a Python function that counts the words in a file.",
     "```python\nfrom collections import Counter\n\ndef count_words(path: str) -> Counter:\n    "
     "counts = Counter()\n    with open(path, encoding=\"utf-8\") as file:\n        for line in "
     "file:\n            counts.update(word.strip(\".,!?\").lower() for word in line.split())\n "
     "   return counts\n```\n\nCall `count_words(\"notes.txt\").most_common(10)` to see the top "
     "ten."},
    {"The harbour town grew quickly after the railway arrived in 1867.",
     "Within twenty years its population had risen from 3,200 to nearly 19,000, and the "
     "council, which had been dominated by landowners, passed into the hands of merchants. "
     "Historians disagree about the causes of the later decline. Some blame the tariffs "
     "introduced during the war; others point out that the channel had already begun to silt "
     "up, and that larger ships were calling elsewhere."},
    {"ugh i had the worst day. my boss yelled at me in front of everyone and then i missed the "
     "bus lol",
     "Oh no, I'm sorry 😞 Being called out in public stings, even when you know it says more "
     "about them than about you. And the bus on top of it?! Do you want to talk through what "
     "happened, or would you rather be distracted for a bit? Either is fine. I'm here."},
    {"Translate into French, Spanish and German: We will meet at the station tomorrow morning.",
     "French: Nous nous retrouverons à la gare demain matin.\nSpanish: Nos veremos en la "
     "estación mañana por la mañana.\nGerman: Wir treffen uns morgen früh am Bahnhof.\n\nIn "
     "Chinese it would be 我们明天早上在车站见, in Japanese 明日の朝、駅で会いましょう, and in "
     "Russian «Встретимся "
     "завтра утром на вокзале»."},
    {"A shop sells pens at $1.25 each. I buy 12 and get 20% off. How much do I pay?",
     "Let's work it out step by step.\n\n1. The full price is 12 × 1.25 = $15.00.\n2. The "
     "discount is 0.2 × 15 = $3.00.\n3. So you pay 15 - 3 = **$12.00**.\n\nIn general, for n "
     "items at price p with a discount d, the total is n * p * (1 - d)."},
    {"Kael's Persona: a proud, sarcastic elven ranger who secretly cares about his companions.\n"
     "####\nYou: Are you hurt? There's blood on your sleeve.",
     "Kael: *He tugs his cloak over the wound and looks away.* It's nothing. Most of it belongs "
     "to the troll.\nYou: Sit down and let me see.\nKael: Tch. Humans, always fussing... *He "
     "sits anyway, ears turning faintly pink as your fingers brush his wrist.* If you tell the "
     "dwarf about this, I will deny every word."},
    {"By the time Ada reached the top of the stairs, the music had stopped.",
     "She stood very still, one hand on the banister, listening to her own heart. The door at "
     "the end of the corridor was open a few inches. It had never been open before. "
     "\"Grandfather?\" she whispered. No one answered, but something shifted in the dark, slow "
     "and heavy, and she found herself thinking of all the letters he had burned that summer, "
     "and of how he had smiled while he did it."},
    {"What can I cook with chickpeas, spinach and rice?",
     "Try a quick curry. Fry a chopped onion in two tablespoons of oil until soft, then add "
     "garlic, ginger, cumin and a pinch of chilli. Stir in the drained chickpeas and a can of "
     "tomatoes, and simmer for 15 minutes. Add the spinach at the end so that it just wilts, "
     "season with salt and lemon juice, and serve over the rice."},
    {"Cells obtain most of their energy by oxidising glucose.",
     "The process begins in the cytoplasm and continues in the mitochondria, where electrons "
     "pass along a chain of membrane proteins and drive the synthesis of ATP. When oxygen is "
     "scarce, muscle tissue relies on fermentation instead. Patients with inherited defects in "
     "this pathway typically present with fatigue and weakness, although the severity of the "
     "symptoms varies widely (see Table 2)."},
    {"Please write a short email asking my landlord to repair the heating.",
     "Subject: Heating not working in Flat 4B\n\nDear [Name],\n\nThe radiators have been cold "
     "since Tuesday, 9 January, and the boiler shows error E119. Could you please arrange for "
     "an engineer to visit this week? I am at home after 3:30 pm every day.\n\nThank you for "
     "your help.\n\nKind regards,\n[Your name]"},
    {"Our team lost 3-1 on Saturday. Did you see the match?",
     "I can't watch games, but I'd love to hear about it! Was it one of those days when the "
     "score flatters the other side, or did the defence really fall apart? Sometimes a coach "
     "learns more from a bad second half than from a whole season of easy wins."},
    {"Shares fell sharply on Thursday after the central bank signalled that interest rates "
     "would stay high.",
     "The main index closed down 2.4 percent, led by technology and housing companies. "
     "\"Investors had been hoping for good news, and they didn't get it,\" one analyst said. "
     "The government, which faces an election next year, has promised to cut taxes for small "
     "businesses, but opposition leaders argue that the plan would only add to the national "
     "debt."},
    {"My query is slow and the page shows undefined. Any ideas?\n\nSELECT name, COUNT(*) FROM "
     "orders GROUP BY name;",
     "Add an index on `orders(name)`, and make sure that you await the response:\n\n```js\n"
     "async function loadOrders(id) {\n  const response = await "
     "fetch(`/api/users/${id}/orders`);\n  if (!response.ok) throw new "
     "Error(response.statusText);\n  return (await response.json()).items ?? [];\n}\n```\n\nThe "
     "server should return something like {\"items\": [{\"id\": 7, \"paid\": true}]}."},
    {"Is it ever right to lie to a friend?",
     "Philosophers have long been divided. Some hold that lying always treats the other person "
     "as a means, while others would weigh the harm against the benefit. In practice, it helps "
     "to ask whom the lie protects. If it mainly spares you an awkward conversation, honesty is "
     "probably the kinder choice; if it keeps a surprise party secret, few would object."},
    {"Captain, the reactor is failing and three ships are closing on us! Orders?",
     "*I grip the arms of my chair as the alarms flood the bridge with red light.* Kill the "
     "engines. All of them. Let them think we're dead in space. *I lean forward, lowering my "
     "voice.* When the first one comes alongside, give it everything we have left. And "
     "Lieutenant... it has been an honour."},
    {"Write a little poem about autumn.",
     "The maples let their embers fall,\nThe geese go calling south,\nAnd evening leans against "
     "the wall\nWith woodsmoke in its mouth.\n\nWe gather what the year has grown,\nWe bring "
     "the ladders in,\nAnd leave the orchard on its own\nFor winter to begin."},
    {"Plan two days in Lisbon for a family with young children.",
     "## Day 1\n- **Morning:** ride the old tram through Alfama and climb to the castle.\n- "
     "**Afternoon:** visit the aquarium, one of the largest in Europe.\n\n## Day 2\n- "
     "**Morning:** see the tower at Belém and try the custard tarts.\n- **Afternoon:** take the "
     "train to the beach.\n\nThe streets are steep, so bring comfortable shoes and plenty of "
     "water."},
    {"Either party may terminate this Agreement by giving thirty (30) days' written notice.",
     "Upon termination, the Customer shall return all equipment and pay any outstanding fees. "
     "Nothing in this section limits liability for fraud or negligence. We collect personal "
     "information only where it is necessary to provide the service, and you may request a copy "
     "of your data at any time under Settings > Privacy."},
    {"I can't sleep and I keep worrying about my exams. What should I do?",
     "That's very common, and it doesn't mean you'll do badly. Try to stop studying an hour "
     "before bed, put your phone in another room, and write tomorrow's tasks on paper so your "
     "mind can let go of them. Slow breathing helps too. If it goes on for more than a few "
     "weeks, please speak to a doctor or a school counsellor."},
    {"¿Cuál es la mejor manera de aprender a tocar la guitarra?",
     "Lo más importante es practicar un poco todos los días. Empieza con tres o cuatro acordes "
     "sencillos y elige canciones que de verdad te gusten. Al principio te dolerán los dedos, "
     "pero en dos semanas notarás la diferencia."},
    {"Coral reefs cover less than one percent of the ocean floor, yet they shelter about a "
     "quarter of all marine species.",
     "They are built by tiny animals that live in partnership with algae. When the water "
     "becomes too warm, the corals expel the algae and turn white. Researchers in Australia and "
     "the Caribbean are now breeding heat-tolerant strains, but most agree that such efforts "
     "can only buy time unless global emissions are reduced."},
    {"hey, remember me? we met at the cafe. you stole my muffin",
     "*gasps and clutches her sketchbook* STOLE? Excuse you, I rescued it! It was sitting there "
     "all lonely! *she giggles, tucking a strand of hair behind her ear* Okay, okay, fine. I "
     "owe you one. Blueberry, right? Come on, my treat~ but you have to tell me your name this "
     "time."},
    {"Summarise the difference between a virus and a bacterium in a table.",
     "| | Virus | Bacterium |\n|---|---|---|\n| Size | 20-300 nm | 1-10 µm |\n| Reproduces | "
     "only inside a host | by dividing |\n| Antibiotics work | no | often |\n\nIn short, "
     "bacteria are living cells, whereas viruses are packets of genetic material."},
    {"I bought this vacuum cleaner six months ago and really wanted to love it.",
     "It's light, it looks great, and for the first few weeks it picked up everything, "
     "including dog hair. Unfortunately the battery now lasts about eight minutes. Customer "
     "service kept me on hold for an hour and then told me that batteries aren't covered! Two "
     "stars. Save your money and get one with a cord."},
});

}  // namespace

std::span<const Passage> calibration_passages() { return kCalibrationPassages; }

}  // namespace paddock::convert
